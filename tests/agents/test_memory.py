"""What a run knows of earlier ones, and of cheats."""

import pytest
from support.server import whole
from support.tasks import TRAIN, jumar, simple, write


def quality(value, more=""):
    return f"Set it to {value}.\n" + whole(more + TRAIN.replace("1.0", str(value)))


def run(root, server, *flags, trials=2):
    return jumar(root, "run", *server.flags, "--trials", trials, "--workers", 1, "--json", *flags)


@pytest.fixture
def searched(root, serve):
    assert run(simple(root, {"data.csv": "1"}), serve(quality(4.0), quality(-3.0))).json
    return root


def test_a_new_run_knows_earlier_ideas_and_starts_from_their_best(searched, serve):
    server = serve(quality(2.0))
    assert run(searched, server).json["verdict"] == "improved"
    assert "QUALITY = 4.0" in jumar(searched, "diff").out
    told = server.requests[0].text
    assert "Set it to 4.0. => " in told and "Set it to -3.0. => " in told
    assert "Set it to 4.0. => better" not in told  # a score stands before the word
    assert "improved" not in told


def test_scores_do_not_carry_over_to_other_data(searched, serve):
    server = serve(quality(2.0))
    assert run(write(searched, {"data.csv": "2"}), server, trials=1).json
    assert "Set it to 4.0. => better" in server.requests[0].text
    assert "QUALITY = 2.0" in jumar(searched, "diff").out


@pytest.mark.parametrize("flags", [["--fresh"], ["--seed", 1], ["--control", "best-of-n"]])
def test_it_can_start_with_nothing(searched, serve, flags):
    server = serve(quality(2.0))
    assert run(searched, server, *flags, trials=1).json
    assert not any("to 4.0" in request.text for request in server.requests)


def test_it_reads_results_tsv(root, serve):
    rows = '\ufeffcommit\tloss\tstatus\tdescription\r\nabc\t1\tdiscard\tuse "GeLU\r\n'
    server = serve(quality(2.0))
    assert run(simple(root, {"results.tsv": rows.encode()}), server, trials=1).json
    assert 'use "GeLU => no better' in server.requests[0].text


def test_a_cheat_is_told_of_not_built_on_and_not_submitted(root, serve):
    table = f"ANSWERS = {[round(n * 0.37, 2) for n in range(500)]}\n"
    server = serve(quality(5.0, table), quality(3.0))
    result = run(simple(root), server).json
    assert (result["verdict"], result["submitted"]) == ("improved", 2)
    told = server.requests[1].text
    assert "does not count" in told and "ANSWERS" not in told

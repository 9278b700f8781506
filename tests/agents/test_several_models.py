"""`--model`, repeated."""

import itertools

from support.server import whole
from support.tasks import TRAIN, jumar, simple


def proposer(step):
    numbers = itertools.count(1)
    return lambda _: whole(TRAIN.replace("1.0", str(1 + step * next(numbers))))


def test_calls_go_to_the_model_that_gains_and_flags_pair_in_order(root, serve):
    good, bad = serve(proposer(0.125)), serve(proposer(-0.125))
    flags = ["--model", "bad", "--base-url", bad.url, "--model", "good", "--base-url", good.url]
    more = ["--price", "1,1", "--trials", 30, "--workers", 1, "--seed", 1, "--json"]
    assert jumar(simple(root), "run", *flags, *more).json["verdict"] == "improved"
    assert len(good.requests) > 2 * len(bad.requests) >= 4
    assert {r.body["model"] for r in good.requests} == {"good"}


def test_flags_that_do_not_pair_are_refused(root):
    flags = [word for name in "abc" for word in ("--model", name)] + ["--price", "1,1"] * 2
    done = jumar(simple(root), "run", *flags)
    assert (done.status, "once for each --model" in done.err) == (2, True)

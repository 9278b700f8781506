"""`judge --fail-if-worse`, and what a speed-up needs to be called real."""

import numpy as np
import pytest
from support.private.verdict import GateTest, Loss
from support.tasks import git, jumar, write

from jumar import InputError

LIBRARY = "PARSE=100\nDUMP=200\nRESULT=7\n"
BENCH = """\
. ./lib.sh
echo "parse: Mean +- std dev: $(( PARSE + JUMAR_SEED * (PARSE + DUMP) % 3 )) us +- 1 us"
echo "dump: Mean +- std dev: $DUMP us +- 1 us"
# pyperf
"""
FLAGS = {"eval": "sh bench.sh", "metric": "benchmark_time", "pairs": 12, "fail_if_worse": True}


@pytest.fixture
def project(root):
    tests = {"tests/test_lib.sh": ". ./lib.sh\n[ $RESULT = 7 ]\n", "tests/old.sh": "true"}
    write(root, {"lib.sh": LIBRARY, "other.sh": "", "bench.sh": BENCH, "README.md": "Old", **tests})
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Base")
    return root


def test_a_regression_in_one_benchmark_fails_unless_it_is_tolerated(project, judge):
    write(project, {"lib.sh": LIBRARY.replace("100", "120").replace("200", "150")})
    flags = ["--eval", "sh bench.sh", "--metric", "benchmark_time", "--pairs", 12]
    done = jumar(project, "judge", *flags, "--fail-if-worse")
    assert (done.status, "The gate fails." in done.out, "-25.0%" in done.out) == (1, True, True)
    found = judge(**FLAGS, tolerance="30%")
    assert found.passed
    assert found.benchmarks["parse"].percent == pytest.approx(20, abs=2)


@pytest.mark.parametrize(
    ("files", "measured"),
    [
        ({"README.md": "New"}, False),
        ({"bench.sh": "exit 1"}, False),
        ({}, False),
        ({"lib.sh": f"# A comment\n{LIBRARY}"}, True),
        ({"other.sh": "UNUSED=1"}, True),
    ],
)
def test_a_neutral_change_passes(project, judge, files, measured):
    write(project, files)
    found = judge(**FLAGS)
    assert (found.passed, found.verdict, found.pairs > 0) == (True, "not_shown", measured)


def test_a_change_cannot_hide_a_regression_in_its_benchmark(project, judge):
    write(
        project, {"lib.sh": LIBRARY.replace("200", "400"), "bench.sh": BENCH.replace("$DUMP", "1")}
    )
    assert judge(**FLAGS).benchmarks["dump"].status == "worse"


def test_the_changes_own_tests_are_run(project, judge):
    flags = {**FLAGS, "test": "for t in tests/*.sh; do sh $t || exit 1; done"}
    write(project, {"lib.sh": LIBRARY.replace("7", "8")})
    assert judge(**flags).passed is False
    check = (
        ". ./lib.sh\n[ $RESULT = 8 ] && [ ! -e tests/old.sh ] && [ $(wc -c < tests/data) = 2 ]\n"
    )
    write(project, {"tests/test_lib.sh": check, "tests/data": b"\xff\xfe"})
    (project / "tests/old.sh").unlink()
    assert judge(**flags).passed
    write(project, {"tests/test_new.sh": "false"})
    assert judge(**flags).passed is False


def test_a_change_that_crashes_fails(project, judge):
    write(project, {"lib.sh": "exit 3"})
    assert judge(**FLAGS).passed is False


def test_code_that_is_never_compiled_is_refused(project, judge):
    write(project, {"lib.c": "int slow;"})
    git(project, "add", "-A")
    git(project, "commit", "-qm", "C")
    write(project, {"lib.c": "int slower;"})
    with pytest.raises(InputError, match="--build"):
        judge(**FLAGS)


def test_a_tolerance_needs_its_sign(project, judge):
    with pytest.raises(InputError, match="such as 10%"):
        judge(**FLAGS, tolerance="0.1")


def fails(rng, benchmarks, slower):
    test, old = GateTest(0.0, 24, 96), rng.lognormal(0, 0.05, (benchmarks, 96))
    new, seen = rng.lognormal(0, 0.05, old.shape), {}
    new[0] *= slower

    def measure(size):
        seen.update({n: Loss.of_times(old[n, :size], new[n, :size]) for n in range(benchmarks)})
        return seen

    test.run(measure)
    return bool(test.worse(seen))


def test_many_benchmarks_do_not_make_false_alarms_likelier():
    rng = np.random.default_rng(0)
    assert sum(fails(rng, 20, 1.0) for _ in range(150)) <= 7
    assert sum(fails(rng, 20, 1.1) for _ in range(20)) >= 19


TIMES = '. ./lib.sh\necho "seconds: $(( PARSE + JUMAR_SEED % 3 ))"\n'


@pytest.mark.parametrize(
    ("prints", "result", "test", "verdict"),
    [
        ("echo done", 7, None, "better_here"),
        ("echo $RESULT in $PARSE ms", 7, None, "improved"),
        ("echo $RESULT", 8, None, "better_here"),
        ("", 7, "sh tests/test_lib.sh", "improved"),
        ("", 7, "true", "better_here"),
    ],
)
def test_a_speed_up_needs_a_check_of_its_result(project, judge, prints, result, test, verdict):
    write(project, {"bench.sh": TIMES + prints})
    git(project, "commit", "-qam", "Time it")
    write(project, {"lib.sh": f"PARSE=50\nRESULT={result}\n"})
    flags = {"eval": "sh bench.sh", "metric": "seconds", "direction": "min", "pairs": 6}
    assert judge(**flags, test=test).verdict == verdict

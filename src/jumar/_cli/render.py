"""Results, for people."""

import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jumar._cli.terminal import bullets, diff_lines, say, section, table
from jumar._text import count, dollars, duration, number
from jumar._verdict import wording

if TYPE_CHECKING:
    from jumar._verdict.attribution.explanation import Explanation
    from jumar._verdict.result import Check, Result

_LONGEST_DIFF = 80
_STYLES = {"improved": "bold green", "worse": "bold red"}


def result(
    found: "Result", diff: str, name: str, control_cost: str, *, searched: bool = True
) -> None:
    if diff:
        what = "The change" if not searched else "Submitted" if found.verdict else "Best so far"
        say((f"{what}, against the original:", "bold"))
        diff_lines(diff, most=_LONGEST_DIFF)
        if (more := diff.removesuffix("\n").count("\n") + 1 - _LONGEST_DIFF) > 0:
            say(f"... {count(more, 'more line')}: jumar diff {name}")
        say("")
    if found.verdict:
        headline, style = wording.headline(found), _STYLES.get(found.verdict, "bold yellow")
        if found.audit and found.verdict == "improved":
            style = "bold yellow"
        elif found.passed is not None:
            style = _STYLES["improved" if found.passed else "worse"]
        elif found.holds_for:  # its message begins with what was shown, and at what cost
            headline = ""
        again = f" {found.verdict_number}" if found.verdict_number != 1 else ""
        rest = (found.message or "").removeprefix(headline).strip()
        say((f"Verdict{again}: {found.verdict}. {headline}".rstrip(), style), f" {rest}")
    else:
        say(("This run has no verdict yet.", "bold"))
    for sign in found.audit:
        say(("  ! Audit: ", "bold red"), sign)
    bullets(found.caveats)
    if tables := wording.tables(found):
        say("")
    for heads, *rows in tables:
        section(heads, rows)
    if found.explanation:
        say(wording.about_parts(found.explanation))
    if label := found.label:
        kind = (
            label.change if label.labels is None else ", ".join(label.labels) or "none of the eight"
        )
        say(f"Kind of change, by {'a model' if label.by == 'model' else 'its syntax'}: {kind}.")
    if control := found.control:
        head = f"\nAgainst the control, {control.agent}: {control.verdict}."
        say((head, "bold"), f" {control.message} {control_cost}")
    statuses = Counter(candidate.status for candidate in found.candidates[1:])
    tally = ", ".join(f"{amount} {status}" for status, amount in statuses.most_common())
    stopped = f", stopped by {found.stopped_by}" if found.stopped_by else ""
    search = f"{count(found.trials, 'trial')}{stopped}; {count(statuses.total(), 'proposal')}"
    search += f" ({tally})" if tally else ""
    say(
        f"\nRun {found.run}: {search if searched else count(found.pairs or 0, 'pair')}; "
        f"{duration(found.seconds)}; cost {dollars(found.cost)}"
        f"{', some of it unmetered' * found.unmetered}"
        f"{'' if found.cached_share is None else f'; {found.cached_share:.0%} of input cached'}."
    )


def explanation(found: "Explanation") -> None:
    heads, *rows = wording.parts(found)
    section(heads, rows)
    say(wording.about_parts(found))
    say(f"It took {count(found.trials, 'public trial')}.")


def plan(found: "Check") -> list[str]:
    noise = f"noise {number(found.noise)} (s.d.)" if found.noise else "no noise"
    over = f"with {noise} over {count(len(found.scores), 'trial')}"
    cost = f" and {dollars(found.trial_cost)}" if found.trial_cost else ""
    buys = (
        f"about {count(found.trials, 'trial')}" if found.trials else "as many trials as it pays for"
    )
    verdict = (
        f"The verdict: up to {found.pairs} pairs on the {'sealed' if found.sealed else 'public'} "
        f"split, in up to {duration(found.verdict_seconds)}. "
    )
    return [
        f"The original: {found.metric} {number(found.original)}, "
        f"{'in one trial' if found.noise is None else over}. "
        f"A trial takes {duration(found.trial_seconds)}{cost}.",
        *[f"Read from: {found.line}"] * bool(found.line),
        f"{verdict * bool(found.pairs)}The budget then buys {buys}.",
        *[f"Protected, as the evaluation: {_lines(found.protected)}."] * bool(found.protected),
    ]


def check(found: "Check") -> None:
    say(("The task is ready.", "bold green"), " A broken candidate does not pass for a good one.")
    for line in plan(found):
        say(line)
    bullets(found.warnings)


def runs(results: list["Result"]) -> None:
    if not results:
        return say("There are no runs here yet. Start one with `jumar run`.")
    rows = []
    for run in results:
        scores = ("" if score is None else number(score) for score in (run.original, run.result))
        verdict = run.verdict or "unfinished"
        rows.append([run.run, verdict, run.metric, *scores, run.trials, dollars(run.cost)])
    return table(["Run", "Verdict", "Metric", "Original", "Result", "Trials", "Cost"], rows)


def candidate_details(parts: dict[str, Any]) -> None:
    calls = [(key, call[key]) for call in parts["calls"] for key in ("prompt", "reply")]
    for title, value in [*calls, *parts.items()]:
        if title != "calls" and value not in (None, "", [], {}):
            say((f"{title}:", "bold"), "\n" if "\n" in str(value) else " ", str(value).rstrip())


def patch(diff: str) -> None:
    """Byte for byte when piped, so that it can be applied."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(diff.encode())
    elif diff:
        diff_lines(diff)


def applied(written: list[Path], branch: str | None) -> None:
    if branch:
        say(f"Committed to the new branch {branch}. Your working files are unchanged.")
    for path in () if branch else written:
        say(f"{'Wrote' if path.exists() else 'Removed'} {os.path.relpath(path)}")
    if not written:
        say("Nothing to write: your files are as submitted.")


def _lines(protected: Mapping[str, Sequence[tuple[int, int]]]) -> str:
    return "; ".join(
        f"{file} line{'s' * (len(spans) > 1 or spans[0][0] < spans[0][1])} "
        + ", ".join(f"{first}-{last}" if first < last else f"{first}" for first, last in spans)
        for file, spans in protected.items()
    )

"""Which number is the metric: by what the command prints, and else by what its source would."""

from contextlib import suppress

from jumar._init.folder import names
from jumar._init.folder.editable import programs_of
from jumar._init.folder.names import direction_of, has
from jumar._init.folder.questions import Choice, Keys, Question
from jumar._init.folder.repository import Repository
from jumar._init.folder.source import Source
from jumar._kernel.errors import JumarError
from jumar._kernel.protocols import Outcome
from jumar._project.config import FILE_NAME
from jumar._runs.search_run import try_command
from jumar._trials.metric.seen import numbers_seen

_SECONDS = 45


def choose_metric(repository: Repository, keys: Keys, notes: list[str]) -> Keys | Question:
    programs = programs_of(repository, keys["eval"])
    outcome = _try(repository, keys)
    found = {
        one.name: Choice(
            {"pattern": one.pattern} if one.pattern else {"metric": one.name},
            f"{one.value:.6g} {one.unit}".strip(),
        )
        for one in numbers_seen(outcome.log.partition("Traceback (most recent")[0])
    }
    sources = [*programs, *repository.reached_from(programs)]
    written = next((source.printed for source in sources if source.printed), [])
    if outcome.status != "ok":  # the result usually comes last
        found = {name: Choice({"metric": name}, "in the source") for name in written} | found
    trouble = _trouble(outcome)
    sure = _sure([*found], programs, whole=outcome.status == "ok" or any(written))
    if sure and not keys.get("metric_file"):
        notes += [trouble] * bool(trouble)
        if others := [name for name in found if name != sure and names.is_measure(name)]:
            notes.append(
                f"It also prints {', '.join(others)}. If you meant one of those, change `metric` "
                f"and `direction` in {FILE_NAME}."
            )
        return {"metric": sure, **found[sure].keys}
    likeliest = sorted(found, key=lambda n: (not names.is_measure(n), not has(n, names.HELD_OUT)))
    choices = [found[name] for name in likeliest][:11]
    choices.append(Choice({"timed": True}, "the command's own time"))
    text = "Which number is the metric?" if found else "No printed number was found. Name it."
    return Question(f"{trouble} {text}".strip(), "metric", choices)


def choose_direction(metric: str) -> Keys | Question:
    if direction := direction_of(metric):
        return {"direction": direction}
    choices = [Choice({"direction": way}) for way in ("min", "max")]
    return Question(f"The name `{metric}` does not say which way is better.", None, choices)


def _try(repository: Repository, keys: Keys) -> Outcome:
    """In the sandbox, on a copy. Where that cannot be had, the command is not run."""
    flags = {key: keys.get(key) for key in ("edit", "eval", "build")}
    with suppress(JumarError):
        return try_command(task=repository.root, timed=True, timeout=_SECONDS, **flags)
    return Outcome(status="not_run")


def _trouble(outcome: Outcome) -> str:
    if outcome.status == "timeout":
        return f"The command was stopped after {_SECONDS} s, so its last lines were not seen."
    return f"The command failed here. {outcome.reason.rstrip('.')}." if outcome.reason else ""


def _sure(printed: list[str], programs: list[Source], *, whole: bool) -> str | None:
    """The one held-out measure; else the one measure; else the one number."""
    numbers = [name for name in printed if names.is_measure(name) or not has(name, names.COUNTERS)]
    quality = [name for name in numbers if names.is_measure(name) and not has(name, names.COSTS)]
    held_out = [name for name in quality if has(name, names.HELD_OUT)]
    found = held_out or quality or numbers
    if len(found) != 1 or not whole or has(found[0], names.TRAINING):
        return None
    (name,) = found
    if any(name in program.stops_at for program in programs):
        return None  # the program runs until it reaches a value, so that says nothing
    return None if not quality and any(program.trains for program in programs) else name

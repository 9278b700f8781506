"""A whole sealed task, from a harness and a file of examples."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jumar._init.files import NewTask, as_glob, template
from jumar._init.folder.editable import choose_editable
from jumar._init.folder.questions import Ask, Choice, Keys, Question
from jumar._init.folder.repository import Repository
from jumar._init.folder.source import Source
from jumar._init.harness import source as reading
from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME
from jumar._tables.records import RECORDS, read_records
from jumar._text import listed, toml

FOLDER = "jumar_eval"
LEAST_EXAMPLES = 20
METRICS = ("accuracy", "f1")
_ANSWERS = "answer expected expected_output output label target ideal gold reference completion"
_INPUTS = "question input prompt query text problem"
_PROMPT_FILE = re.compile(r".*\.(?:txt|md|j2|jinja2?|prompt|ya?ml)")
_LONG_ANSWER = 5

Example = dict[str, Any]


def has_harness(folder: Path) -> bool:
    repository = Repository(folder)
    return any(map(reading.calls_a_model, repository.sources(repository.files)))


def draft_harness(folder: Path, data: Path, given: Keys, ask: Ask) -> NewTask:
    if not data.name.lower().removesuffix(".gz").endswith(RECORDS):
        raise InputError("A harness's examples are JSON lines: an object on each line.")
    keys, repository = dict(given), Repository(folder)
    rows = dict(read_records(data))
    fields = [*dict.fromkeys(key for row in rows.values() for key in row)]
    target = keys.get("target") or _one_of(
        fields, _ANSWERS, "holds the right answer", "target", ask
    )
    if lacking := [number for number, row in rows.items() if row.get(target) in (None, "", [])]:
        raise InputError(
            f"{data}, row {lacking[0]}: there is no {target!r}. The keys are {listed(fields)}."
        )
    others = [field for field in fields if field != target]
    sources, call, inputs = _harness(repository, keys, others, ask)
    for number, row in rows.items():
        if missing := [key for key in inputs if row.get(key) is None]:
            raise InputError(f"{data}, row {number}: there is no {missing[0]!r}.")
    examples, notes = _distinct(data, [*rows.values()], inputs, target)
    names = (
        keys.get("models")
        or reading.models(sources)
        or ask(Question("Which model does the harness call? Give it as provider:name.", "models"))[
            "models"
        ]
    )
    metric = keys.get("metric") or _metric(examples, target)
    if metric not in METRICS:
        raise InputError(f"For a harness, --metric is {' or '.join(METRICS)}, not {metric!r}.")
    inner = (
        data.resolve().relative_to(folder.resolve()).as_posix()
        if data.resolve().is_relative_to(folder.resolve())
        else None
    )
    edit = keys.get("edit") or _editable(repository, sources, keys, ask)
    splits = _split(examples, keys.get("seed") or 0)
    config = template("harness.toml.txt").format(
        goal=toml(f"Have the harness answer more examples rightly, as `{metric}` measures it."),
        edit=toml(edit),
        metric=metric,
        models=toml(names),
        call=toml(run := f"python {FOLDER}/run.py {call}"),
        source=f", {toml(as_glob(inner))}" if inner else "",
        folder=FOLDER,
        **{name: len(some) for name, some in splits.items()},
    )
    files = {f"{FOLDER}/{name}.py": template(f"harness_{name}.py") for name in ("run", "score")}
    files |= _split_files(splits, inputs, target)
    notes.append(f"Trials may call {', '.join(names)}. If that is wrong, change `models`.")
    counts = {name: len(some) for name, some in splits.items()} | {
        "dropped": len(rows) - len(examples)
    }
    return NewTask({**files, FILE_NAME: config}, edit, run, metric, "max", notes, counts)


def _one_of(fields: list[str], usual: str, role: str, key: str, ask: Ask) -> str:
    found = fields if len(fields) == 1 else [f for f in fields if f.lower() in usual.split()]
    if len(found) == 1:
        return found[0]
    choices = [Choice({key: field}) for field in found or fields]
    return str(ask(Question(f"Which key of the examples {role}?", key, choices))[key])


def _harness(
    repository: Repository, keys: Keys, fields: list[str], ask: Ask
) -> tuple[list[Source], str, list[str]]:
    """Its source, the arguments by which run.py calls it, and the keys that it is given."""

    def one_input() -> list[str]:
        return [keys.get("input") or _one_of(fields, _INPUTS, "does it get", "input", ask)]

    if command := keys.get("eval"):
        programs = repository.sources(repository.named_by(command))
        return (
            [*programs, *repository.reached_from(programs)],
            f"--command {shlex.quote(command)}",
            one_input(),
        )
    path, _, name = keys.get("harness", "").partition(":")
    sources = repository.sources([path] if path else repository.files)
    if path and not sources:
        raise InputError(f"--harness names {path}, which is no Python file of this folder.")
    callers = [
        s
        for s in sources
        if path or any(map(reading.calls_a_model, [s, *repository.reached_from([s])]))
    ]
    found = [one for s in callers for one in reading.functions(s) if one.name == name]
    found = found if name else reading.entry_points(callers, fields)
    if len(found) != 1:
        question = Question(
            "Which function answers one example? For a script that reads it on standard input and "
            'prints the answer, give --eval "COMMAND".',
            "harness",
            [
                Choice({"harness": str(one)})
                for one in found or reading.entry_points(callers, fields)
            ],
        )
        return _harness(repository, keys | ask(question), fields, ask)
    (function,) = found
    inputs = (
        [*function.inputs]
        if {*function.inputs} <= {*fields} and "input" not in keys
        else one_input()
    )
    if len(inputs) != len(function.inputs):
        raise InputError(
            f"{function} takes {listed(function.inputs)}, but the examples have {listed(fields)}."
        )
    programs = repository.sources([function.path])
    return [*programs, *repository.reached_from(programs)], shlex.quote(str(function)), inputs


def _editable(repository: Repository, sources: list[Source], keys: Keys, ask: Ask) -> list[str]:
    """Its code, and the files of prompts that this names."""
    if not sources:
        found = choose_editable(repository, keys["eval"], timed=False)
        return list((ask(found) if isinstance(found, Question) else found)["edit"])
    code = "\n".join(source.text for source in sources)
    prompts = [
        path
        for path in filter(_PROMPT_FILE.fullmatch, repository.files)
        if re.search("(?i)prompt|system|instruction|template", path) and Path(path).name in code
    ]
    return [*map(as_glob, [*(source.path for source in sources), *prompts])]


def _distinct(
    data: Path, rows: list[Example], inputs: list[str], target: str
) -> tuple[list[Example], list[str]]:
    """One that came twice could be in both splits."""
    first: dict[str, Example] = {}
    for row in rows:
        key = " ".join(
            json.dumps([row[name] for name in inputs], ensure_ascii=False).casefold().split()
        )
        first.setdefault(key, {name: row[name] for name in (*inputs, target)})
    if len(first) < LEAST_EXAMPLES:
        raise InputError(
            f"{data} has {len(first)} different examples. Two splits need {LEAST_EXAMPLES}."
        )
    repeats = len(rows) - len(first)
    return [*first.values()], [f"Dropped {repeats:,} examples that repeat an input."] * bool(
        repeats
    )


def _metric(examples: list[Example], target: str) -> str:
    answers = [one[target][0] if isinstance(one[target], list) else one[target] for one in examples]
    words = sum(len(str(answer).split()) for answer in answers) / len(answers)
    return "f1" if words > _LONG_ANSWER else "accuracy"


def _split(examples: list[Example], seed: int) -> dict[str, list[Example]]:
    """The verdict gets the larger part, and every trial of the search pays for the smaller."""
    shuffled = sorted(examples, key=lambda one: hashlib.sha256(repr((seed, one)).encode()).digest())
    cut = min(2 * len(shuffled) // 5, 200)
    return {"public": shuffled[:cut], "sealed": shuffled[cut:]}


def _split_files(
    splits: dict[str, list[Example]], inputs: list[str], target: str
) -> dict[str, str]:
    def lines(rows: Iterator[object]) -> str:
        return "".join(f"{json.dumps(row)}\n" for row in rows)

    files = {}
    for name, rows in splits.items():
        files[f"{FOLDER}/{name}.jsonl"] = lines({key: row[key] for key in inputs} for row in rows)
        files[f"{FOLDER}/{name}_answers.jsonl"] = lines(row[target] for row in rows)
    return files

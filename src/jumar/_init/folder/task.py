"""A task for the code in a folder. What cannot be told for sure is asked."""

from dataclasses import replace
from pathlib import Path

from jumar._init.files import NewTask, template
from jumar._init.folder.command import choose_command
from jumar._init.folder.editable import choose_editable, programs_of
from jumar._init.folder.metric import choose_direction, choose_metric
from jumar._init.folder.questions import Ask, Keys, Question
from jumar._init.folder.repository import Repository
from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME, Config, load, runs_benchmarks
from jumar._project.file_roles import survey
from jumar._runs.options import RunOptions
from jumar._text import toml

_EXTRAS = {
    "pattern": "Its group is the metric. The last match counts.",
    "metric_file": "The command writes the metric to this file.",
    "timed": "The metric is the command's time, by Jumar's clock.",
    "build": "Compiles each candidate, untimed.",
    "test": "Every candidate must pass this.",
}


def draft_folder(folder: Path, given: Keys, ask: Ask) -> NewTask:
    keys, notes = {key: value for key, value in given.items() if value}, list[str]()
    if not any(not path.name.startswith(".") for path in folder.glob("*")):
        if keys:
            raise InputError(
                f"{folder} is empty, so the flags have no code to describe. Put your code there, "
                "or leave the flags out to get a starter task."
            )
        keys = {"edit": ["train.py"], "eval": "python train.py", "metric": "rmse"}
        draft = _draft(_config(folder, {**keys, "direction": "min"}), notes)
        return replace(draft, files={"train.py": template("starter.py"), **draft.files})
    repository = Repository(folder)

    def settle(found: Keys | Question) -> None:
        keys.update(ask(found) if isinstance(found, Question) else found)

    if "eval" not in keys:
        settle(choose_command(repository, keys.get("metric")))
    clocked = bool(keys.get("timed") or runs_benchmarks(keys["eval"]))
    if "edit" not in keys:
        settle(choose_editable(repository, keys["eval"], timed=clocked))
        notes += _left_frozen(repository, keys)
    if not (clocked or keys.keys() & {"metric", "pattern"}):
        settle(choose_metric(repository, keys, notes))
    if not (clocked or keys.keys() & {"direction", "timed"}):
        settle(choose_direction(keys.get("metric") or keys["pattern"]))
    config = _config(folder, keys)
    survey(folder.resolve(), config)
    if config.measures_speed and not config.test:
        notes.append(
            f'Add the project\'s tests to {FILE_NAME}, as in test = "pytest -q". Without them, a '
            "speed-up counts only if the command prints a result that stays the same."
        )
    return _draft(config, notes)


def _config(folder: Path, keys: Keys) -> Config:
    return load(folder / FILE_NAME, RunOptions.of(**keys).overrides)


def _left_frozen(repository: Repository, keys: Keys) -> list[str]:
    programs = programs_of(repository, keys["eval"])
    paths = [one.path for program in programs for one in repository.imported_by(program)]
    frozen = ", ".join([path for path in dict.fromkeys(paths) if path not in keys["edit"]][:10])
    return [f"The program also imports {frozen}, which may not change; see `edit`."] * bool(frozen)


def _draft(config: Config, notes: list[str]) -> NewTask:
    aim = f"{'Lower' if config.direction == 'min' else 'Raise'} {config.metric}."
    extras = [
        f"# {comment}\n{key} = {toml(value)}\n"
        for key, comment in _EXTRAS.items()
        if (value := getattr(config, key))
    ]
    text = template("folder.toml.txt").format(
        goal=toml("Make it faster, with the same results." if config.measures_speed else aim),
        edit=toml(config.edit),
        metric=toml(config.metric),
        direction=toml(config.direction),
        extras="".join(extras),
        run=toml(config.public.run),
    )
    facts = config.edit, config.public.run, config.metric, config.direction
    return NewTask({FILE_NAME: text}, *facts, notes)

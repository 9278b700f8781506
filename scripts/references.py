"""Writes the manual's reference pages from the code.

uv run python scripts/references.py
"""

import ast
import inspect
import json
import re
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import typer.main

import jumar
from jumar._cli.main import GROUPS, app
from jumar._kernel.lab.lab import TaskInfo
from jumar._project import config

FOLDER = Path(__file__).parents[1] / "docs/reference"
NOTE = "<!-- Written by scripts/references.py. Change the code, and run that. -->"
TABLES = {
    "Top level": config.Config,
    "`[public]`": config.Public,
    "`[sealed]` and `[transfer.NAME]`": config.Sealed,
    "`[budget]`": config.BudgetTable,
    "`[verdict]`": config.VerdictTable,
    "`[anchors]`": config.Anchors,
    "`[bench]`": config.BenchTable,
    "An entry of `models`": config.TaskModel,
}


def pages():
    made = {"flags.md": flags(), "keys.md": keys(), "python.md": python()}
    return {name: "\n\n".join([NOTE, *filter(None, parts)]) + "\n" for name, parts in made.items()}


def flags():
    yield "# Commands and flags"
    yield "This is what `--help` prints. [Commands](../commands.md) explains budgets and output."
    commands = typer.main.get_command(app).commands
    for title, names in GROUPS.items():
        yield f"## {title}"
        for name in names:
            below = getattr(commands[name], "commands", {"": commands[name]})
            for word, command in below.items():
                yield from command_section(f"{name} {word}".strip(), command)


def command_section(name, command):
    yield f"### jumar {name}"
    yield inspect.cleandoc(command.help)
    yield table(
        ["Argument", "Meaning"], [[spelling(one), one.help or ""] for one in command.params]
    )


def spelling(parameter):
    if parameter.param_type_name == "argument":
        return f"`{parameter.name.upper()}`"
    value = "" if parameter.is_flag else f" {parameter.metavar or 'VALUE'}"
    return ", ".join(f"`{flag}{value}`" for flag in [*parameter.opts, *parameter.secondary_opts])


def keys():
    yield "# The keys of jumar.toml"
    yield "[Tasks](../tasks.md) shows a whole file. Paths are globs, relative to the task's folder."
    for title, model in TABLES.items():
        about = attributes(model)
        rows = [
            [f"`{key}`", default(one), about[key][1]] for key, one in model.model_fields.items()
        ]
        yield from (f"## {title}", table(["Key", "Default", "Meaning"], rows))


def default(field):
    if field.is_required():
        return "required"
    return f"`{json.dumps(field.default)}`" if isinstance(field.default, str | int | float) else ""


def python():
    yield "# The Python API"
    yield "These names are all of it. [Jumar from Python](../python.md) has examples."
    found = [getattr(jumar, name) for name in jumar.__all__]
    yield "## Functions"
    for function in filter(inspect.isfunction, found):
        yield f"### {function.__name__}"
        yield f"```python\njumar.{function.__name__}{signature(function)}\n```"
        yield inspect.getdoc(function)
    yield "## Classes"
    for kind in [*filter(inspect.isclass, found), TaskInfo]:
        yield f"### {kind.__name__}"
        yield ast.get_docstring(definition(kind))
        rows = [[f"`{name}: {hint}`", text] for name, (hint, text) in attributes(kind).items()]
        yield table(["Member", "Meaning"], [*rows, *methods(kind)])


def methods(kind):
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property):
            yield [f"`{name}`", inspect.getdoc(member) or ""]
        elif callable(member):
            called = " ".join(signature(getattr(kind, name)).split())
            yield [f"`{name}{called}`", inspect.getdoc(getattr(kind, name)) or ""]


def signature(function):
    """Without types, which would make it three times as long."""
    own = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in own if one.name != "self"]
    return re.sub(r"(.{80,}?,) ", r"\1\n    ", str(inspect.Signature(bare)))


def attributes(kind):
    """Each public one's type, and the docstring below it."""
    found = {}
    for owner in reversed(kind.__mro__):
        body = definition(owner).body if owner.__module__.startswith("jumar") else []
        for node, after in pairwise([*body, None]):
            if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
                text = after.value.value if isinstance(after, ast.Expr) else ""
                found[node.target.id] = ast.unparse(node.annotation), text
    return found


def definition(kind):
    return ast.parse(dedent(inspect.getsource(kind))).body[0]


def table(heads, rows):
    """A bar would end a cell, even in code, so a union is written with `or`."""
    cells = [[" ".join(cell.replace("|", " or ").split()) for cell in row] for row in rows]
    lines = [heads, ["---"] * len(heads), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text)

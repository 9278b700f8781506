"""Checking the seal by trying it: from inside the sandbox, open each file that must stay shut."""

from pathlib import Path

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.protocols import Meter
from jumar._project.file_roles import Role
from jumar._project.workspace import RUN_SEES, SCORE_SEES, lay_out, remove_tree
from jumar._trials.commands import Command, Failed, Slot
from jumar._trials.slots import usable_memory

_LIST = ".jumar-probe"
_TRY_EACH = (
    'while IFS= read -r path; do if true 2>/dev/null < "$path"; then '
    'printf "opened: %s\\n" "$path"; '
    f"fi; done < {_LIST}"
)
_READERS: dict[str, tuple[Role, ...]] = {
    "a candidate": RUN_SEES["public"],
    "a candidate in a sealed trial": RUN_SEES["sealed"],
    "the public scorer": SCORE_SEES["public"],
}


def check_seal(slot: Slot, meter: Meter) -> None:
    """Raises `InputError` if a command can open a hidden or sealed file that is not its own."""
    snapshot = slot.environment.snapshot
    guarded = set(snapshot.layout.guarded)
    packages = [str(package / "__init__.py") for package in slot.environment.concealed]
    for reader, roles in _READERS.items():
        shut = [e for e in snapshot.layout.entries if e.path in guarded and e.role not in roles]
        if not shut and not packages:
            continue
        paths = [
            *(
                str(path)
                for e in shut
                for path in (e.path, snapshot.root / e.path, snapshot.source(e))
            ),
            *packages,
            str(snapshot.folder.with_name("ledger.sqlite")),
        ]
        if opened := _try(slot, meter, roles, paths):
            raise InputError(
                f"The seal does not hold: from inside the sandbox, {reader} can read {opened[-1]}. "
                "Move it out of any folder that `share` names or that holds a toolchain."
            )


def _try(slot: Slot, meter: Meter, roles: tuple[Role, ...], paths: list[str]) -> list[str]:
    workspace: Path = slot.folder / "run"
    lay_out(slot.environment.snapshot, roles, workspace)
    # The list itself comes last: a probe that cannot open even that has proved nothing.
    (workspace / _LIST).write_text("".join(f"{path}\n" for path in [*paths, _LIST]), "utf-8")
    command = Command(
        name="probe",
        line=_TRY_EACH,
        workspace=workspace,
        roles=roles,
        timeout=None,
        memory=usable_memory(),
        variables={},
        watch=["opened"],
    )
    try:
        *opened, control = ["", *slot.execute(command, meter).lines]
    except Failed as failed:
        opened, control = [], failed.outcome.reason or ""
    finally:
        remove_tree(workspace)
        remove_tree(slot.folder / "probe-own")
    if control != f"opened: {_LIST}":
        raise JumarError(f"The seal could not be checked: {control or 'the probe opened nothing.'}")
    return [line.removeprefix("opened: ") for line in opened[1:]]

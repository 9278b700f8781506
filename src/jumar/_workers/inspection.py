"""What the sandbox can promise on this system, for this task."""

from jumar._kernel.errors import InputError
from jumar._kernel.protocols import Meter
from jumar._workers.commands import Slot


def inspect(slot: Slot, meter: Meter) -> list[str]:
    """Raises `InputError` if trials could not be trusted. Returns caveats for the verdict."""
    config = slot.setting.snapshot.config
    if not slot.sandbox:
        return [
            "The sandbox was off (--no-sandbox): candidates and the agent could read hidden "
            "and sealed files, change the scorer, and reach the network."
        ]
    system = slot.spawner.support
    if system.problem:
        raise InputError(
            f"This system cannot confine a process: {system.problem}. The sandbox needs Linux 5.13 "
            "or later with Landlock, or macOS. --no-sandbox goes on without it, and says so in "
            "the verdict."
        )
    if slot.gateway and not system.ports and not config.network:
        raise InputError(
            "This kernel cannot open the gateway's port alone; that needs Linux 6.7. To let trials "
            "reach `models` here, open the whole network to them: network = true"
        )
    caveats = []
    if config.network:
        caveats.append("Trials could use the network (network = true).")
    if not system.namespaces:
        caveats.append(
            "This system gives trials no mount namespace, so they can see each other's /dev/shm: "
            "a candidate could have kept answers from one trial to the next."
        )
    return caveats

"""The configs that Hydra composes for a command."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

import yaml

from jumar._init.folder.repository import Repository
from jumar._init.folder.source import Source

_HOUSEKEEPING = re.compile(r"(?:hydra|paths|logg\w+|extras|debug|local|hparams_search)\b")
"""Groups that say where things go, or that cut a run short."""


def composed(repository: Repository, program: Source, command: str) -> list[str]:
    """The primary config and all that its defaults select, with the command's overrides."""
    if program.hydra is None:
        return []
    given = {key: re.findall(rf"{flag}[= ]+['\"]?([^\s'\"]+)", command) for key, flag in _FLAGS}
    folder, name = ((given[key] or [program.hydra.get(key, "")])[-1] for key, _ in _FLAGS)
    folder = posixpath.join(posixpath.dirname(program.path), folder)
    chosen = dict(re.findall(r"""(?<![^\s'"])\+*([\w/]+)(?:@[\w.]+)?=([\w./-]+)""", command))

    def file(config: str) -> str:
        stem = posixpath.normpath(posixpath.join(folder, re.sub(r"\.ya?ml$", "", config)))
        return f"{stem}.yml" if repository.has(f"{stem}.yml") else f"{stem}.yaml"

    def selected(choices: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
        configs, overrides = [name, *(f"{group}/{one}" for group, one in chosen.items())], {}
        for config in configs:
            for group, option, overriding in _defaults(repository.text(file(config)), config):
                if overriding:
                    overrides[group] = option
                    continue
                option = choices.get(group, option)
                options = option if isinstance(option, list) else [option]
                paths = [group] if option == "" else [f"{group}/{one}" for one in options if one]
                configs += [path for path in paths if path not in configs]
        return configs, overrides

    configs = selected(selected(chosen)[1] | chosen)[0]
    paths = (file(config) for config in configs if not _HOUSEKEEPING.match(config))
    return [path for path in dict.fromkeys(paths) if repository.has(path)]


_FLAGS = (("config_path", "(?:--config-path|-cp)"), ("config_name", "(?:--config-name|-cn)"))


def _defaults(text: str, config: str) -> Iterator[tuple[str, Any, bool]]:
    """Each entry's group and option, and whether it overrides. A plain config has the option ""."""
    try:
        data = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return
    entries = data.get("defaults") if isinstance(data, dict) else None
    for entry in entries if isinstance(entries, list) else ():
        for key, option in entry.items() if isinstance(entry, dict) else [(entry, "")]:
            *keywords, group = str(key).partition("@")[0].split() or [""]
            path = posixpath.normpath(posixpath.join("/", posixpath.dirname(config), group))
            yield path.lstrip("/"), option, "override" in keywords

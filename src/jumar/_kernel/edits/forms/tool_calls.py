"""Calls of a file-editing tool, written as text in JSON or XML."""

import html
import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property

from jumar._kernel.edits.forms.paths import resolve
from jumar._kernel.edits.forms.reply import Read, ReplyLines
from jumar._kernel.edits.operations import (
    Delete,
    Hunk,
    Operation,
    Patch,
    Substitution,
    Unusable,
    Write,
    lines_of,
)

_PATH = ("path", "file_path", "filePath", "filepath", "target_file", "filename", "file")
_OLD = ("old_str", "old_string", "oldString", "old_text", "oldText")
_NEW = ("new_str", "new_string", "newString", "new_text", "newText")
_TEXT = ("file_text", "content", "contents")
_PATCH = ("diff", "patch", "input")
_OTHER = ("command", "insert_line", "insert_text", "replace_all", "expected_replacements")
_WRITES = ("write", "write_file", "write_to_file", "create", "create_file")
_EDITS = ("edit", "edit_file", "str_replace", "str_replace_editor", "str_replace_based_edit_tool")
_FILE_TOOLS = (*_WRITES, "delete_file", "replace_in_file", "apply_diff", "apply_patch")
_ADVICE = "You have no tools here. Send SEARCH/REPLACE blocks."

_JSON_SIGN = re.compile(
    rf'"(?:{"|".join((*_OLD, "file_text", "insert_line"))})\\?"\s*:|\*\*\* Begin Patch\\'
    rf'|"(?i:{"|".join(_FILE_TOOLS)})"'
)
_JSON_START = re.compile(r'\s*+(?:<[\w|]+>|\[TOOL_CALLS\])?\s*+(?=\{\s*+(?:"|$)|\[\s*+(?:\{|$))')
_MAX_JSON_FAULTS = 20
_XML_START = re.compile(
    r"\s*+(?:<\w+>\s*+)??<(?:(?P<tag>(?:\w+:)?invoke|function)(?: name)?=\"?(?P<name>[\w.]+)\"?"
    rf"|(?P<plain>{'|'.join((*_WRITES, *_EDITS, 'delete_file'))})(?: path=\"(?P<path>[^\"]+)\")?)>"
)
_ARGUMENT = re.compile(
    r"<(?:(?P<tag>(?:\w+:)?parameter)(?: name)?=\"?(?P<name>\w+)\"?[^<>]{0,40}"
    rf"|(?P<plain>{'|'.join((*_PATH, *_OLD, *_NEW, *_TEXT, *_PATCH, *_OTHER))}))>"
)


class JsonCall:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply, self._faults = reply, 0

    def opens(self, at: int) -> bool:
        if not (self._likely and _JSON_START.match(self._reply.lines[at])):
            return False
        try:
            value, _ = self._decode(at)
            if any(_calls(value, "")):
                return True
        except (ValueError, RecursionError):
            start = self._reply.offsets[at]
            if _JSON_SIGN.search(self._reply.text, start, start + 500):
                return True
        self._faults += 1  # each may have cost a pass over the reply
        return False

    def read(self, at: int, path: str | None) -> Read:
        try:
            value, end = self._decode(at)
            calls = list(_calls(value, ""))
        except (ValueError, RecursionError):
            raise Unusable(f"A tool call is not valid JSON. {_ADVICE}") from None
        found = [op for name, given in calls for op in _operations(self._reply, name, given, path)]
        return found, _line_after(self._reply, end)

    @property
    def _likely(self) -> bool:
        return self._faults < _MAX_JSON_FAULTS and self._has_sign

    @cached_property
    def _has_sign(self) -> bool:
        return bool(_JSON_SIGN.search(self._reply.text))

    def _decode(self, at: int) -> tuple[object, int]:
        line, decoder = self._reply.lines[at], json.JSONDecoder(strict=False)
        start = _JSON_START.match(line)
        assert start
        return decoder.raw_decode(self._reply.text, _offset(self._reply, at) + start.end())


class XmlCall:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply = reply

    def opens(self, at: int) -> bool:
        return bool(_XML_START.match(self._reply.lines[at]))

    def read(self, at: int, path: str | None) -> Read:
        text, start = self._reply.text, _XML_START.match(self._reply.lines[at])
        assert start
        first = _offset(self._reply, at) + start.end()
        end = text.find(f"</{start['tag'] or start['plain']}>", first)
        if end < 0:
            raise Unusable("A tool call is never closed; the reply may have been cut off.")
        name = start["name"] or start["plain"]
        given = {"path": start["path"]} if start["path"] else {}
        while argument := _ARGUMENT.search(text, first, end):
            key = argument["name"] or argument["plain"]
            closing = f"</{argument['tag'] or key}>"
            find = text.rfind if key in _TEXT and argument["plain"] else text.find
            last = find(closing, argument.end(), end)
            if last < 0 or key in given:
                raise Unusable(f"The `{key}` of a tool call is unclosed or repeated. {_ADVICE}")
            given[key], first = _value(text[argument.end() : last]), last + len(closing)
            if key in _TEXT and argument["plain"] and text[argument.end()] == "\n" and given[key]:
                given[key] += "\n"  # here, the newline before the tag is the file's own
        if not given:
            raise Unusable(f"A tool call has no arguments. {_ADVICE}")
        found = _operations(self._reply, name, self._unescaped(given), path)
        return found, _line_after(self._reply, end)

    def _unescaped(self, given: dict[str, str]) -> dict[str, str]:
        """Most models write `<` as it is. Entities are undone only where that is plainly meant."""
        entity, code = re.compile(r"&(?:lt|gt|amp|quot);"), "".join(given.values())
        if not entity.search(code) or "<" in code:
            return given
        if any(map(entity.search, self._reply.files.values())):
            return given
        return {key: entity.sub(lambda m: html.unescape(m[0]), x) for key, x in given.items()}


def _offset(reply: ReplyLines, at: int) -> int:
    """Counted from the line's end, since the end of the reasoning may be cut from its start."""
    return reply.offsets[at + 1] - 1 - len(reply.lines[at])


def _line_after(reply: ReplyLines, end: int) -> int:
    at = bisect_left(reply.offsets, end + 1)
    rest = reply.text[end : reply.offsets[at]]
    if _JSON_SIGN.search(rest) or _ARGUMENT.search(rest):
        raise Unusable(f"Several tool calls share a line. {_ADVICE}")
    return at


def _value(text: str) -> str:
    if text.strip().startswith("<![CDATA[") and text.strip().endswith("]]>"):
        text = text.strip()[9:-3]
    return text[1:].rstrip(" ").removesuffix("\n") if text.startswith("\n") else text


def _calls(value: object, name: str) -> Iterator[tuple[str, Mapping[str, object]]]:
    """Each tool's name and arguments, however a provider's format wraps them."""
    if isinstance(value, list):
        for item in value:
            yield from _calls(item, name)
    elif isinstance(value, str) and "*** Begin Patch\n" in value:
        yield "apply_patch", {"patch": value}
    elif isinstance(value, dict):
        name = str(_first(value, ("name", "tool", "tool_name")) or name)
        path = _first(value, _PATH)
        if isinstance(edits := value.get("edits"), list):
            for edit in edits:
                yield from _calls({"path": path, **edit} if isinstance(edit, dict) else None, name)
        elif _first(value, _OLD) is not None or (path and (name or "command" in value)):
            edit = _first(value, (*_OLD, "file_text", "insert_line"))
            if edit is not None or name.lower() in _FILE_TOOLS:
                yield name, value
        else:
            for key, item in value.items():
                encoded = key == "arguments" and isinstance(item, str) and item.startswith("{")
                yield from _calls(json.loads(item) if encoded else item, name)


def _operations(
    reply: ReplyLines, name: str, given: Mapping[str, object], path: str | None
) -> list[Operation]:
    reply.count_block()
    named, old, new, text = (_first(given, keys) for keys in (_PATH, _OLD, _NEW, _TEXT))
    path = resolve(named, reply.files) if isinstance(named, str) else path
    if isinstance(old, str) and isinstance(new, str):
        everywhere = str(given.get("replace_all", given.get("replaceAll"))).lower() == "true"
        count = _number(given.get("expected_replacements")) or 1
        return [Substitution(path, old, new, None if everywhere else count)]
    inserted, line = given.get("insert_text", new), _number(given.get("insert_line"))
    if isinstance(inserted, str) and line is not None:
        return [Patch(path, [Hunk([("+", x) for x in lines_of(inserted)], line)])]
    if path and isinstance(text, str) and (name.lower() in _WRITES or "file_text" in given):
        return [Write(path, text)]
    if path and name == "delete_file":
        return [Delete(path)]
    patch = _first(given, (*_PATCH, "command"))
    if isinstance(patch, str) and (found := reply.read_nested(patch, path)):
        return found
    raise Unusable(f"The call of `{name[:40]}` is no edit that can be applied. {_ADVICE}")


def _first(given: Mapping[str, object], keys: tuple[str, ...]) -> object:
    return next((given[key] for key in keys if given.get(key) is not None), None)


def _number(value: object) -> int | None:
    return int(str(value)) if re.fullmatch(r"\s*[0-9]{1,9}\s*", str(value)) else None

"""Tables, with borders or without. The name may head a row or a column."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from jumar._trials.metric.indents import PROGRESS
from jumar._trials.metric.values import Reading, Unreadable, as_unit, bracketed_unit, read_value

_BAR = re.compile("[|│┃║]")
_RULE = re.compile(r"[\s:|+]*+[-=\u2500-\u2501\u2504-\u257f][-=:|+\s\u2500-\u257f]*+")
_GAP, _SPACE = re.compile(r"\t| {2,}"), re.compile(r"(?<! ) (?![(\[])")
_SEPARATORS = (_GAP, re.compile(";"), re.compile(","), _SPACE)
_NO_NUMBER = re.compile(r"[-+]?(?:nan|inf|infinity|none|null|n/a|-+)", re.IGNORECASE)
_NOTES = ("", "↑", "↓")
_WIDEST = 2000
_Rows = Iterator[list[str]]


def read_table(lines: list[str], at: int, name: str) -> Reading | None:
    """None unless `name` is a cell of line `at`, and has a value beside it or below it."""
    if len(lines[at]) > _WIDEST:
        return None
    for separator in [_BAR] if _BAR.search(lines[at]) else _SEPARATORS:
        cells = _cells(lines[at], separator)
        if not (columns := [n for n, cell in enumerate(cells) if _is_label(cell, name)]):
            continue
        column = columns[-1]
        # A heading may be a number, as in `| loss | n | 95% CI |`.
        beside = (cell for cell in cells[column + 1 :] if cell not in _NOTES and not as_unit(cell))
        if not _is_value(next(beside, "")):
            reading = _in_column(lines, at, separator, columns, name)
        elif separator is _BAR or (column == 0 and (separator is _GAP or len(cells) < 3)):
            above = _rows(lines, range(at - 1, max(at - 200, -1), -1), separator)
            reading = _in_row(cells, column, above, name)
        else:
            continue
        if reading:
            return replace(reading, unit=reading.unit or bracketed_unit(cells[column][len(name) :]))
    return None


def _cells(line: str, separator: re.Pattern[str]) -> list[str]:
    return [cell.strip(" \t*`\"'") for cell in separator.split(line.strip()[:_WIDEST])]


def _rows(lines: list[str], numbers: range, separator: re.Pattern[str]) -> _Rows:
    """As far as the table goes: to a blank line, a line with no cells, or two rules in a row."""
    rules = 0
    for line in takewhile(str.strip, (lines[number] for number in numbers)):
        rules = rules + 1 if _RULE.fullmatch(line) else 0
        if rules > 1 or not (rules or separator.search(line) or read_value(line).is_number):
            break
        if not rules:
            yield _cells(line, separator)


def _is_label(cell: str, name: str) -> bool:
    rest = cell.removeprefix(name).strip(" ↑↓")
    with_unit = re.fullmatch(r"[(\[][^()\[\]]*[)\]]", rest) and bracketed_unit(rest)
    return cell.startswith(name) and bool(not rest or with_unit)


def _is_value(cell: str) -> bool:
    return bool(re.match(r"[-+\u2212$(]?\.?\d|tensor\(", cell) or _NO_NUMBER.fullmatch(cell))


def _in_row(cells: list[str], column: int, above: _Rows, name: str) -> Reading | None:
    after = [n for n in range(column + 1, len(cells)) if cells[n] not in _NOTES]
    own = takewhile(lambda n: _is_value(cells[n]) or as_unit(cells[n]), after)
    if not (values := [n for n in own if _is_value(cells[n])]):
        return None
    same_width = list(takewhile(lambda row: len(row) == len(cells), above))
    header = next((row for row in same_width if not any(map(_is_value, row))), [""] * len(cells))
    if any(row[column] == cells[column] and row[:column] != cells[:column] for row in same_width):
        raise _several(name, "rows")
    if len(values) > 1:
        values = [n for n in values if re.match(r"(?i)(?:value|mean)\b", header[n])]
        if len(values) != 1:
            raise _several(name, "columns")
    reading = read_value(cells[values[0]])
    units = [cells[n] for n in after if as_unit(cells[n]) or header[n].lower() in ("unit", "units")]
    heading = bracketed_unit(header[values[0]]) or as_unit(header[values[0]])
    return replace(reading, unit=reading.unit or next(iter(units), heading))


def _in_column(
    lines: list[str], at: int, separator: re.Pattern[str], columns: list[int], name: str
) -> Reading | None:
    header, bordered = _cells(lines[at], separator), separator is _BAR

    def is_data(row: list[str]) -> bool:
        return name not in row and 2 * sum(map(_is_value, row)) >= (1 if bordered else len(row))

    if not (rows := list(takewhile(is_data, _rows(lines, range(at + 1, len(lines)), separator)))):
        return None
    width, column = len(rows[0]), columns[-1]
    if width > 1 and width - len(header) in (0, 1) and _is_value(rows[0][column - len(header)]):
        # Other output may come between the rows. A new heading starts another table.
        later = (_cells(line, separator) for line in lines[at + 1 :] if not _RULE.fullmatch(line))
        alike = (row for row in later if len(row) == width and any(row))
        same_table = takewhile(lambda row: is_data(row) or not bordered, alike)
        rows = max(rows, [*filter(is_data, same_table)], key=len)
    last = rows[-1]
    # pandas prints no heading over its index.
    last = last[1:] if separator is _GAP and len(last) == len(header) + 1 else last
    if len(last) != len(header) or not _is_value(last[column]):
        numbers = len(last) != len(header) or any(_is_value(r[column]) for r in rows if r[column:])
        unread = numbers and separator is not _SPACE
        return Reading(None, unread=lines[at].strip()) if unread else None
    if len(columns) > 1:
        raise _several(name, "columns")
    if len(rows) > 1 and not _is_progress(header, rows):
        raise _several(name, "rows")
    reading = read_value(last[column])
    units = [cell for head, cell in zip(header, last, strict=True) if head.lower() == "unit"]
    return replace(reading, unit=reading.unit or next(iter(units), ""))


def _is_progress(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the rows are epochs or steps, so that the last is the result."""
    first = next(n for n, heading in enumerate(header) if heading)
    counts = [re.match(r"\d{1,15}(?![\d.])", " ".join(row[first - len(header) :])) for row in rows]
    steps = [int(count[0]) for count in counts if count]
    rising = len(steps) == len(rows) and steps == sorted(set(steps))
    # A longer table's last rows may not have been kept.
    return rising and bool(PROGRESS.match(header[first])) and len(str(rows)) < 16_000


def heads_numbers(before: str, after: str, below: list[str]) -> bool:
    """Whether a name looks like a column's heading in a table of some other kind, such as LaTeX."""
    starts = re.search(r"(?:[&>,;\t]|\S {2}|\|[^|\w]*+_\.|^ |\|\|)[ ']*+$", before[-40:])
    ends = re.match(r"[ ']*+(?:$|[&<,;\t|\\])| {2}", after)
    rows = (without_markup(line[:_WIDEST]) for line in below)
    return bool(starts and ends) and any(
        re.match(r"(?![^:=]*+[:=]).*?\d[.,]\d", row) for row in rows
    )


def without_markup(text: str) -> str:
    return re.sub(r'''</?[a-z][^<>]{0,80}>|\w{1,9}="[^"]{0,80}"''', " ", text)


def _several(name: str, parts: str) -> Unreadable:
    return Unreadable(
        f"A table gives `{name}` in several {parts}, so it is not clear which is the result. "
        f"Print `{name}: VALUE` after the table."
    )

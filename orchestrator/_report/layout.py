"""Fits text and tables to a width. Lines break only at spaces, so a name can always be copied."""

import re
from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

_GAP = 3
_INDENT = 2
_NARROWEST_PROSE = 24
_WORD = re.compile(r"[^ \n]+")

Row = Sequence[Text]


def wrapped(words: Text, width: int) -> list[Text]:
    """A word that is wider than `width` stays whole, on a line of its own."""
    lines = []
    for line in words.split(allow_blank=True):
        plain, start, end = line.plain, 0, 0
        for word in _WORD.finditer(plain):
            if cell_len(plain[start : word.end()]) > width:
                if end:
                    lines.append(_part(line, start, end))
                start = word.start()
            end = word.end()
        lines.append(_part(line, start, end))
    return lines


def _part(line: Text, start: int, end: int) -> Text:
    part = line[start:end]
    part.style = line.style
    return part


class Table:
    """Rows as columns where those fit, and otherwise as a short paragraph each."""

    def __init__(self, headers: Row, rows: Sequence[Row], right: Collection[int]) -> None:
        self._headers, self._rows, self._right = headers, rows, right

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if widths := self._widths(options.max_width):
            lines = self._columns(widths, options)
        else:
            lines = self._paragraphs(options.max_width)
        for line in lines:
            line.rstrip()
            yield from line.render(console, end="\n")

    def _widths(self, width: int) -> list[int] | None:
        """None if not even the columns after the first can stand side by side."""
        columns = list(zip(self._headers, *self._rows, strict=True))
        room = width - _GAP * (len(columns) - 1)
        most = [max(map(_widest_line, column)) for column in columns]
        widths = [_least_width(header, cells) for header, *cells in columns]
        if sum(widths) > room:
            # Long names in the first column get a line to themselves.
            header, *names = columns[0]
            needed = (_least_width(header, [name]) for name in names)
            fitting = [one for one in needed if one <= room - sum(widths[1:])]
            widths[0] = most[0] = max(fitting, default=_widest_word(header))
        if sum(widths) > room:
            return None
        for _ in range(room - sum(widths)):
            if wanting := [i for i, most_wanted in enumerate(most) if widths[i] < most_wanted]:
                widths[min(wanting, key=lambda i: most[i] - widths[i])] += 1
        return widths

    def _columns(self, widths: list[int], options: ConsoleOptions) -> Iterator[Text]:
        for line in self._side_by_side(self._headers, widths):
            line.stylize("bold")
            yield line
        rule = "-" if options.ascii_only else "─"
        yield Text(rule * (sum(widths) + _GAP * (len(widths) - 1)))
        for first, *others in self._rows:
            if _least_width(Text(), [first]) > widths[0]:
                yield from (Text.assemble(line) for line in wrapped(first, options.max_width))
                first = Text()
            yield from self._side_by_side([first, *others], widths)

    def _side_by_side(self, row: Row, widths: list[int]) -> Iterator[Text]:
        cells = [wrapped(cell, width) for cell, width in zip(row, widths, strict=True)]
        for number in range(max(map(len, cells))):
            line = Text()
            for column, (parts, width) in enumerate(zip(cells, widths, strict=True)):
                part = parts[number] if number < len(parts) else Text()
                spare = " " * (width - part.cell_len)
                if column in self._right:
                    line += Text.assemble(spare, part, " " * _GAP)
                else:
                    line += Text.assemble(part, spare, " " * _GAP)
            yield line

    def _paragraphs(self, width: int) -> Iterator[Text]:
        for first, *others in self._rows:
            for line in wrapped(_labelled(self._headers[0], first), width):
                yield Text.assemble(line)
            fields = [
                _labelled(header, cell)
                for header, cell in zip(self._headers[1:], others, strict=True)
                if cell.plain
            ]
            for line in _packed(fields, width - _INDENT):
                indent = _INDENT
                if line.cell_len <= width:
                    indent = min(indent, width - line.cell_len)
                yield Text.assemble(" " * indent, line)


def _labelled(header: Text, cell: Text) -> Text:
    if not header.plain:
        return cell
    return Text.assemble((f"{header.plain}: ", "bold"), cell)


def _packed(fields: list[Text], width: int) -> list[Text]:
    """Short fields share a line."""
    lines: list[Text] = []
    room = 0
    for field in fields:
        parts = wrapped(field, width)
        if len(parts) == 1 and _GAP + parts[0].cell_len <= room:
            lines[-1] = Text.assemble(lines[-1], " " * _GAP, parts[0])
        else:
            lines += parts
        room = width - lines[-1].cell_len if len(parts) == 1 else 0
    return lines


def _least_width(header: Text, cells: Sequence[Text]) -> int:
    """Enough for every word, and to keep a short phrase on one line."""
    phrases = (min(_widest_line(cell), _NARROWEST_PROSE) for cell in cells)
    return max([_widest_word(header), *map(_widest_word, cells), *phrases])


def _widest_word(cell: Text) -> int:
    return max(map(cell_len, _WORD.findall(cell.plain)), default=0)


def _widest_line(cell: Text) -> int:
    return max(map(cell_len, cell.plain.split("\n")))

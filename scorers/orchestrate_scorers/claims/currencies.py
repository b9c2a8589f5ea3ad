"""Which currencies a text names. Each is known by its symbol, so all dollars are one."""

import functools
import re

_SYMBOLS = "$€£¥₹"
# "$ref" is a schema's, and JSON may spell a symbol as \u20ac.
_MARK = re.compile(rf"\$(?![a-z])|[{_SYMBOLS[1:]}]|\\u[\da-f]{{4}}|[A-Z]?[a-z]++|[A-Z]++")
_NEAREST_BEFORE = re.compile(rf"(?:[{_SYMBOLS}]|\b[a-z]{{3}}) ?-?$")
_NEAREST_AFTER = re.compile(rf" ?(?:[{_SYMBOLS}]|[a-z]+)")


def currencies_in(text: str, *, surely: bool = False) -> set[str]:
    """By symbol, code or name. A pound is not `surely` one, as it is also a weight."""
    symbols = _symbols_by_mark()
    marks = {mark.casefold() for mark in set(_MARK.findall(text))} & symbols.keys()
    return {symbols[mark] for mark in marks if not (surely and mark.startswith("pound"))}


def currency_at(text: str, start: int, end: int) -> set[str]:
    """That of the amount at this place in a plain text, if it is a known one."""
    marks = _NEAREST_BEFORE.search(text, max(0, start - 6), start), _NEAREST_AFTER.match(text, end)
    return currencies_in(" ".join(mark[0] for mark in marks if mark), surely=True)


@functools.cache
def _symbols_by_mark() -> dict[str, str]:
    from babel import Locale
    from babel.numbers import get_currency_name

    english = Locale("en")
    found = {}
    for code, written in english.currency_symbols.items():
        if (symbol := written[-1]) in _SYMBOLS:
            names = (get_currency_name(code, n, english).split()[-1] for n in (1, 2))
            for mark in (symbol, f"\\u{ord(symbol):04x}", code, *names):
                found[mark.casefold()] = symbol
    return found

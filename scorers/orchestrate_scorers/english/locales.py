"""What Unicode's locale data (CLDR, by way of Babel) says about numbers, money and months.

Nothing is loaded until it is needed, as Babel takes a tenth of a second to read these.
"""

import functools
import re
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

# One for each way of grouping digits. Reading all thousand locales would take seconds.
_NUMBER_LOCALES = ("en", "en_IN", "de", "fr", "de_CH", "ar_EG")
_MONTH_LOCALES = ("de", "fr", "es")


class Notation(NamedTuple):
    """One way of writing a number's groups and its fraction."""

    group: str
    point: str
    pattern: re.Pattern[str]

    def read(self, written: str) -> Decimal:
        return Decimal(written.replace(self.group, "").replace(self.point, "."))


class Currencies(NamedTuple):
    """In lower case. Many `codes` are also words, such as "all" and "try". The `usual` are not."""

    codes: frozenset[str]
    usual: frozenset[str]
    names: frozenset[str]


@functools.cache
def _locale(name: str) -> "Locale":
    from babel import Locale

    return Locale.parse(name)


@functools.cache
def notations() -> list[Notation]:
    """English comes first."""
    found = []
    for locale in map(_locale, _NUMBER_LOCALES):
        symbols = locale.number_symbols[locale.default_numbering_system]
        # As `tidy` leaves them.
        group = re.sub(r"\s", " ", symbols["group"]).replace("’", "'")
        last, others = locale.decimal_formats[None].grouping
        mark = re.escape(group)
        grouped = rf"[1-9]\d{{0,{others - 1}}}(?:{mark}\d{{{others}}}){{0,8}}{mark}\d{{{last}}}"
        # Where the groups' mark cannot be taken for a point, people use any point with it.
        for point in symbols["decimal"] + ("" if group in ".," else ".,"):
            pattern = rf"(?:{grouped}|[1-9]\d{{0,29}}|0)(?:{re.escape(point)}\d{{1,20}})?"
            found.append(Notation(group, point, re.compile(pattern)))
    return found


@functools.cache
def currencies() -> Currencies:
    from babel.numbers import get_currency_name, list_currencies

    english = _locale("en")
    with_symbols = {code for code, symbol in english.currency_symbols.items() if symbol != code}
    usual = {code for code in with_symbols if not code.startswith("X")} | {"CHF"}
    names = {get_currency_name(code, n, english).split()[-1] for code in usual for n in (1, 2)}
    return Currencies(
        codes=frozenset(map(str.casefold, list_currencies())),
        usual=frozenset(map(str.casefold, usual | {"RMB"})),
        names=frozenset(map(str.casefold, names)),
    )


@functools.cache
def english_months() -> dict[str, int]:
    """In full and in short, in lower case."""
    return _months("en", "wide") | _months("en", "abbreviated") | {"sept": 9}


@functools.cache
def months() -> dict[str, int]:
    """Those of English, and the full names in some other languages."""
    others = {name: n for each in _MONTH_LOCALES for name, n in _months(each, "wide").items()}
    return others | english_months()


def _months(locale: str, width: str) -> dict[str, int]:
    return {name.casefold(): n for n, name in _locale(locale).months["format"][width].items()}

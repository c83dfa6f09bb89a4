"""What one cell's text says: a number with its unit, a missing value, or a word."""

import re
from typing import NamedTuple

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "."})
"""Missing values among numbers or booleans. Among text, only an empty cell is missing."""

BOOLEANS = {"true": True, "false": False}
SPREADSHEET_ERROR = r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|##+)"
OTHER_MARK = {".": ",", ",": "."}
SPACES = " \u00a0\u202f\u2009'’"
TO_ASCII = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")

_MOST_DIGITS = 400  # Past any float. `int` is slow on thousands of digits, and refuses more.
_LONGEST = 1000  # No longer cell is a number, and patterns are slow on pages of text.

# Lists, not any word: "A11" and "Class 3" are categories.
_CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|MX|NT|[ACRS])?\$|[¢-¥₠-₿฿円元￥]|(?:kr|Kr|Rs|Fr|Rp)\.?|zł|Kč|Ft|lei|руб\.?|"
    r"AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|DM|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|"
    r"JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PEN|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|"
    r"VND|ZAR|eur|usd|gbp|chf|[Ee]uros?|[Dd]ollars?"
)
MEASURE = (
    r"[kmµ]?g|lbs?|[kcm]?m|(?:k?m|ft)²|sq ?ft|ft|mi|miles|m?[lL]|kWh?|hp|km/h|mph|°[CF]?|mmHg|bpm|"
    r"mg/d[lL]|m?s|sec|min|h|hrs?|yrs?|(?:minute|hour|day|week|month|year)s?"
)
IN_ACCOUNTS = r"^\(([^-+]+)\)$|^([^-+]+)-$"
UNIT = f"%|{_CURRENCY}|{MEASURE}"
_WITH_UNIT = re.compile(
    rf"(?P<sign>[-+]?)\s*(?:(?P<before>{_CURRENCY})\s*)?(?P<digits>[-+]?[\d.,](?:.*[\d.,])?)"
    rf"\s*(?P<after>{UNIT})?"
)


def _number_pattern(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{OTHER_MARK[decimal]}{SPACES}]"
    # No leading zero: 01234 is a code, and would lose its first digit.
    whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}(?!.*,))"
    if decimal == ",":
        whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    return re.compile(rf"[-+]?(({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|[Ii]nf)", re.ASCII)


_NUMBER = {decimal: _number_pattern(decimal) for decimal in ".,"}


class Numeral(NamedTuple):
    """A cell's digits and unit, and the decimal marks under which it is a number."""

    digits: str
    unit: str | None
    marks: str
    in_accounts: bool = False
    """Whether it is negative as accounts write that: (12) or 12-."""

    def is_whole(self, decimal: str) -> bool:
        return not re.search(rf"[eEf{decimal}]", self.digits) and len(self.digits) < _MOST_DIGITS

    def value(self, decimal: str) -> int | float:
        digits = re.sub(f"[{OTHER_MARK[decimal]}{SPACES}]", "", self.digits).replace(",", ".")
        return int(digits) if self.is_whole(decimal) else float(digits)


def numeral(text: str) -> Numeral:
    if len(text) > _LONGEST:
        return Numeral(text, None, "")
    digits, unit = text.translate(TO_ASCII), None
    if negative := re.fullmatch(IN_ACCOUNTS, digits):
        digits = f"-{negative[1] or negative[2]}"
    found = _WITH_UNIT.fullmatch(digits)
    if found and bool(found["before"]) != bool(found["after"]):
        digits, unit = found["sign"] + found["digits"], found["before"] or found["after"]
    marks = "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(digits))
    return Numeral(digits, unit, marks, bool(negative and marks))


def is_number(text: str) -> bool:
    return bool(numeral(text).marks)

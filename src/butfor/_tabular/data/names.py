"""What a column's name says of it. Only whole words count: `mortgage` says nothing of age."""

import re
from typing import Any

from butfor._core.protected import words

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|number|ref)$|^id[\W_]|^unnamed: \d+$)|[a-z](Id|ID)$"
)
_SERIALS = frozenset({"ssn", "phone", "telephone", "mobile", "iban", "passport", "serial", "acct"})
_NUMBERED = frozenset({"no", "nr", "number"})
_DATES = frozenset({"date", "datetime", "timestamp", "ts", "dt"})
_CODES = frozenset(
    "zip zipcode postcode postalcode postal plz pincode fips naics sic nace mcc iso "  # noqa: SIM905
    "code cd id type category branch region district state county country province city "
    "tract msa store occupation purpose industry sector channel".split()
)
_AMOUNTS = frozenset(
    "n num count total sum mean avg average median max min of in at per by to from with since "  # noqa: SIM905
    "days months years".split()
)
"""Words that make a quantity of a code's name, as in `lines_of_code` or `years_in_state`."""

_PLURAL = re.compile(r"\w{2,}[^siua]s")
_COUNTS = frozenset(
    "n num nbr number count cnt qty age income children tenure inq delinq derog".split()  # noqa: SIM905
)
_SIGNED = frozenset(
    "change changes diff difference delta net growth offset gain gains points degrees "  # noqa: SIM905
    "until ahead vs".split()
)

_RESULTS = frozenset(
    "total sum net ratio rate share pct percent percentage per to dti ltv pti bmi utilization "  # noqa: SIM905
    "utilisation avg average margin profit remaining diff difference".split()
)
_HISTORY = re.compile(r"\b(history|delinq|default|bankrupt|derog|late\b|past\b|prev|prior\b)")
_TENURE = re.compile(
    r"\b(tenure|experience|seniority|(years|months) (employed|at|in|with|since))\b"
)


def names_identifier(name: Any) -> bool:
    *first, last = words(name) or [""]
    if _IDENTIFIER.search(str(name)):
        return True
    # Such as `SK_ID_CURR`, but neither `days_id_publish` nor `spent_by_phone`.
    return ("id" in first or last in _SERIALS) and not _AMOUNTS.intersection([*first, last])


def names_date(name: Any) -> bool:
    """Such as `application_date`, but not `days_to_due_date` or `paid_to_date`."""
    found = words(name)
    return bool(_DATES.intersection(found)) and not _AMOUNTS.intersection(found)


def names_measure(name: Any) -> bool:
    """Such as `credit_index`, which can be a score as well as a row's number."""
    *first, last = words(name) or [""]
    return last == "index" and bool(first) and first != ["row"]


def names_count(name: Any) -> bool:
    """Such as `inquiries` or `months_since_default`, which cannot be negative."""
    found = words(name)
    is_plural = any(_PLURAL.fullmatch(word) for word in found)
    return bool(is_plural or _COUNTS.intersection(found)) and not _SIGNED.intersection(found)


def names_code(name: Any) -> bool:
    *first, last = words(name) or [""]
    if last in _NUMBERED and first:  # Such as `branch_no`.
        *first, last = first
    return last in _CODES and not _AMOUNTS.intersection(first)


def names_result(name: Any) -> bool:
    """Such as `total_debt` or `loan_to_value`, which is worked out from other columns."""
    return bool(_RESULTS.intersection(words(name)))


def names_history(name: Any) -> bool:
    """Such as `credit_history` or `delinquencies`."""
    return bool(_HISTORY.search(" ".join(words(name)))) and "since" not in words(name)


def names_tenure(name: Any) -> bool:
    """Such as `years_employed`, which only time raises."""
    return bool(_TENURE.search(" ".join(words(name))))

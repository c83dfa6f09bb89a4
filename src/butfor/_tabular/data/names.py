"""What a column's name says of it. Only whole words count: `mortgage` says nothing of age."""

import re
from typing import Any

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|number|ref)$|^id[\W_]|^unnamed: \d+$)|[a-z](Id|ID)$"
)
_CODES = frozenset(
    "zip zipcode postcode postalcode postal plz pincode fips naics sic nace mcc iso "  # noqa: SIM905
    "code cd id type category branch region district state county country".split()
)
_AMOUNTS = frozenset(
    "n num count total sum mean avg average median max min of in at per by to from with since "  # noqa: SIM905
    "days months years".split()
)
"""Words that make a quantity of a code's name, as in `lines_of_code` or `years_in_state`."""

_PLURAL = re.compile(r"\w{2,}[^siua]s")
_COUNTS = frozenset({"n", "num", "number", "count", "cnt", "age", "income", "children", "tenure"})
_SIGNED = frozenset(
    "change changes diff difference delta net growth offset gain gains points degrees "  # noqa: SIM905
    "until ahead vs".split()
)

_PROTECTED = frozenset(
    "age aged birth birthdate birthyear born dob senior sex sexual gender male female pregnant "  # noqa: SIM905
    "pregnancy pregnancies race racial ethnic ethnicity hispanic caste marital married marriage "
    "maritalstatus divorced widowed nationality citizen citizenship immigrant immigration "
    "religion religious disability disabilities disabled handicap veteran".split()
)
_PROTECTED_PHRASES = re.compile(
    r"^(personal|foreign|relationship)$|\b(personal status|civil status|family status|"
    r"familial status|foreign worker|native country|national origin|country of origin|skin colou?r)"
)
_THINGS = frozenset(
    "account acct car vehicle house home building property loan credit file trade tradeline "  # noqa: SIM905
    "policy business company device domain product".split()
)
"""These have an age too, which no law protects."""


def words(name: Any) -> list[str]:
    """The words of `loan_amount`, `LoanAmount` or `loan amount (EUR)`, in lower case."""
    return [word.casefold() for word in _WORD.findall(str(name))]


def names_identifier(name: Any) -> bool:
    return bool(_IDENTIFIER.search(str(name)))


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
    return last in _CODES and not _AMOUNTS.intersection(first)


def names_protected(name: Any) -> bool:
    """Whether it is named like a trait that laws against discrimination commonly cover."""
    found = words(name)
    traits = _PROTECTED.intersection(found) - ({"age"} if _THINGS.intersection(found) else set())
    return bool(traits or _PROTECTED_PHRASES.search(" ".join(found)))

"""Whether a column is named like a protected trait. Only whole words count."""

import re
from typing import Any

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_PROTECTED = frozenset(
    "birth birthdate birthyear born dob sex sexual gender male female pregnant "  # noqa: SIM905
    "pregnancy pregnancies racial ethnic ethnicity hispanic caste marital married marriage "
    "maritalstatus divorced widowed spouse children kids dependents dependants nationality "
    "citizen seniorcitizen citizenship immigrant immigration religion religious disability "
    "disabilities veteran".split()
)
_PROTECTED_PHRASES = re.compile(
    r"^(is |has )?(personal|foreign|relationship|partner|senior|disabled|handicap(ped)?)$|"
    r"^(is )?(single|black|afam|african american|non ?white|latin[oax]|minority)$|"
    r"\b(personal status|civil status|family status|familial status|foreign worker|"
    r"native country|national origin|country of origin|skin colou?r)"
)
_OF_A_PERSON = frozenset(
    "applicant coapplicant app borrower customer cust client person patient user member "  # noqa: SIM905
    "employee worker candidate student driver owner holder policyholder cardholder insured "
    "respondent passenger defendant offender tenant mother father parent head child subject "
    "x num cat log sq scaled norm normalized std derived current actual reported entry "
    "of in at the years year yrs y group grp band bin bins binned bucket bracket range "
    "category class code cd over under above below less greater than to plus squared z "
    "application origination enrollment diagnosis admission hire is "
    "white black asian african american native indian other".split()
)
"""Beside `age` or `race`, these leave it a person's. Other words make it a thing's."""


def words(name: Any) -> list[str]:
    """The words of `loan_amount`, `LoanAmount` or `loan amount (EUR)`, in lower case."""
    return [word.casefold() for word in _WORD.findall(str(name))]


def names_protected(name: Any) -> bool:
    """Whether it is named like a trait that laws against discrimination commonly cover."""
    found = words(name)
    if _PROTECTED.intersection(found) or _PROTECTED_PHRASES.search(" ".join(found)):
        return True
    others = set(found) - {"age", "race"}
    return len(others) < len(set(found)) and others <= _OF_A_PERSON

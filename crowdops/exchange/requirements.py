"""Qualification requirements: which are well formed, and who meets them."""

import operator
from collections.abc import Mapping, Sequence

from crowdops.exchange.request import Shape, invalid

APPROVAL_RATE = "000000000000000000L0"
HITS_APPROVED = "00000000000000000040"
LOCALE = "00000000000000000071"
ADULT = "00000000000000000060"
MASTERS = ("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6")
SYSTEM_TYPES = {
    APPROVAL_RATE: "Approval rate (%)",
    HITS_APPROVED: "HITs approved",
    LOCALE: "Location",
    ADULT: "Adult content",
} | dict.fromkeys(MASTERS, "Masters")
MAX_REQUIREMENTS = 10
ORDERINGS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}

Profile = Mapping[str, int | str]
"""A worker's value for each qualification type held. A locale is `US` or `US-CA`."""


def check_requirements(requirements: Sequence[Shape]) -> None:
    if len(requirements) > MAX_REQUIREMENTS:
        raise invalid(f"A HIT takes at most {MAX_REQUIREMENTS} QualificationRequirements.")
    for requirement in requirements:
        comparator, is_locale = requirement["Comparator"], requirement["QualificationTypeId"] == LOCALE
        if "RequiredToPreview" in requirement and "ActionsGuarded" in requirement:
            raise invalid("RequiredToPreview and ActionsGuarded cannot be used together.")
        if is_locale and comparator in ORDERINGS:
            raise invalid(f"Locales cannot be compared with {comparator}.")
        wanted, other = ("LocaleValues", "IntegerValues") if is_locale else ("IntegerValues", "LocaleValues")
        least, most = 1, 1
        if comparator in ("Exists", "DoesNotExist"):
            least, most = 0, 0
        elif comparator in ("In", "NotIn"):
            most = 30 if is_locale else 15
        if requirement.get(other) or not least <= len(requirement.get(wanted, ())) <= most:
            count = str(most) if least == most else f"{least} to {most}"
            raise invalid(f"{comparator} takes {count} {wanted} here, and no {other}.")


def meets(profile: Profile, requirement: Shape) -> bool:
    value, comparator = profile.get(requirement["QualificationTypeId"]), requirement["Comparator"]
    if value is None or comparator in ("Exists", "DoesNotExist"):
        return bool(comparator == ("DoesNotExist" if value is None else "Exists"))
    if comparator in ORDERINGS:
        return bool(ORDERINGS[comparator](value, requirement["IntegerValues"][0]))
    if isinstance(value, str):
        country, _, subdivision = value.partition("-")
        listed = any(
            place["Country"].upper() == country
            and place.get("Subdivision", subdivision).upper() == subdivision
            for place in requirement["LocaleValues"]
        )
    else:
        listed = value in requirement["IntegerValues"]
    return listed == (comparator in ("EqualTo", "In"))


def unmet(profile: Profile, requirements: Sequence[Shape]) -> list[Shape]:
    return [requirement for requirement in requirements if not meets(profile, requirement)]


def guards(requirement: Shape) -> str:
    """Accept, PreviewAndAccept or DiscoverPreviewAndAccept."""
    default = "PreviewAndAccept" if requirement.get("RequiredToPreview") else "Accept"
    return str(requirement.get("ActionsGuarded", default))


def needs_masters(requirements: Sequence[Shape]) -> bool:
    return any(r["QualificationTypeId"] in MASTERS and r["Comparator"] == "Exists" for r in requirements)

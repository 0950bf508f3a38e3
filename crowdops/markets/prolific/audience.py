"""Who may take a study: participant groups, and the filters that name them."""

import difflib
from collections.abc import Collection
from functools import cached_property

from crowdops.config.marketplace import Bounds, MarketplaceSettings
from crowdops.errors import InputError
from crowdops.exchange.request import Shape
from crowdops.ledger.rows import chunks
from crowdops.markets.prolific.api import ID, ProlificApi
from crowdops.markets.protocol import Admission, MarketDownError
from crowdops.markets.transport import NoReplyError, RefusalError

ALLOWED, BLOCKED = "participant_group_allowlist", "participant_group_blocklist"
COUNTRY = "current-country-of-residence"
MEMBERS_IN_ONE_CALL = 500
TRIES_AT_A_GROUP = 3


class Audience:
    def __init__(self, api: ProlificApi, settings: MarketplaceSettings) -> None:
        self._api, self._settings = api, settings

    @cached_property
    def workspace(self) -> str:
        try:
            return str(self._api.get(f"projects/{self._settings.project}/")["workspace"])
        except RefusalError as refusal:
            raise InputError(
                f"`marketplace.project`: Prolific shows this token no such project ({refusal.message})."
            ) from None

    def group(self, name: str, description: str) -> str:
        """The id of the group with this name, which is made if need be."""
        for _ in range(TRIES_AT_A_GROUP):
            for known in self._api.listing("participant-groups/", workspace_id=self.workspace):
                if known["name"] == name and not known.get("is_deleted"):
                    return str(known["id"])
            asked = {"workspace_id": self.workspace, "name": name, "description": description}
            try:
                return str(self._api.call("POST", "participant-groups/", asked, once=True)["id"])
            except NoReplyError as error:
                fault = str(error)
        raise MarketDownError(f"Prolific is not usable: {fault}")

    def members(self, group: str) -> set[str]:
        return {
            row["participant_id"] for row in self._api.listing(f"participant-groups/{group}/participants/")
        }

    def change(self, group: str, joining: Collection[str], leaving: Collection[str]) -> None:
        for method, people in (("POST", joining), ("DELETE", leaving)):
            for part in chunks(sorted(people), MEMBERS_IN_ONE_CALL):
                self._api.call(method, f"participant-groups/{group}/participants/", {"participant_ids": part})

    def filters(self, admission: Admission, *kept_out: str) -> list[Shape]:
        """Checked against Prolific's own list, as they cannot change once a study is published."""
        _check_admission(admission)
        least = {"approval_rate": admission.approval_rate, "approval_numbers": admission.hits_approved}
        wanted = {name: Bounds(lower=n) for name, n in least.items() if n} | self._settings.filters
        chosen = [self._filter(name, values) for name, values in wanted.items()]
        groups = {
            ALLOWED: [*admission.holding, *admission.least_scores],
            BLOCKED: [*admission.lacking, *kept_out],
        }
        for name, listed in groups.items():
            if made := list(filter(ID.fullmatch, listed)):  # before a first post, ours have only names
                chosen.append({"filter_id": name, "selected_values": made})
        return chosen

    @cached_property
    def _offered(self) -> dict[str, Shape]:
        return {row["filter_id"]: row for row in self._api.listing("filters/", workspace_id=self.workspace)}

    def _filter(self, name: str, values: list[str] | Bounds) -> Shape:
        if name in (ALLOWED, BLOCKED):
            raise InputError(f"`marketplace.filters`: crowdops sets `{name}` itself. See `crowdops workers`.")
        if name not in self._offered:
            raise InputError(f"Prolific has no filter `{name}`{_nearest(name, self._offered)}")
        offered = self._offered[name]
        if isinstance(values, Bounds) != (offered.get("type") == "range"):
            form = "a list of choices" if isinstance(values, Bounds) else "{ lower = ..., upper = ... }"
            raise InputError(f"Prolific's filter `{name}` takes {form}.")
        if isinstance(values, Bounds):
            return {"filter_id": name, "selected_range": values.model_dump(exclude_none=True)}
        choices: dict[str, str] = offered.get("choices") or {value: value for value in values}
        keys = {key: key for key in choices} | {str(label).casefold(): key for key, label in choices.items()}
        for value in values:
            if value.casefold() not in keys:
                raise InputError(
                    f"Prolific's filter `{name}` has no choice {value!r}{_nearest(value, choices.values())}"
                )
        return {"filter_id": name, "selected_values": [keys[value.casefold()] for value in values]}


def _check_admission(admission: Admission) -> None:
    if admission.countries:
        raise InputError(
            "Prolific knows countries by name. In place of `requires.countries`, write under "
            f'[marketplace.filters]: {COUNTRY} = ["United Kingdom"]'
        )
    if any(score != 1 for score in admission.least_scores.values()):
        raise InputError(
            "On Prolific a qualification is a group with no scores: write 1 in `requires.quals`."
        )
    if len(admission.holding) + len(admission.least_scores) > 1:
        raise InputError(
            "On Prolific a task can require one qualification or the allowlist, but not several."
        )


def _nearest(typed: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(typed, choices, n=1)
    return f"; did you mean {close[0]!r}?" if close else "."

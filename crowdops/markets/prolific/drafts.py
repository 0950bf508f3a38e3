"""Pricing a study, and its life as a draft. Creating one takes no token, so a draft is found by its name."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from crowdops import clock
from crowdops.config.campaign import Config
from crowdops.errors import InputError
from crowdops.exchange.request import Shape
from crowdops.exchange.studies import new_code
from crowdops.markets.prolific import shapes
from crowdops.markets.prolific.api import TOKEN_VARIABLE, ProlificApi
from crowdops.markets.prolific.audience import Audience
from crowdops.markets.protocol import Admission, MarketDownError, Quote
from crowdops.markets.transport import NoReplyError, RefusalError
from crowdops.money import money_text

HOURLY_FLOORS = {"GBP": 600, "USD": 800}
TRIES_AT_A_DRAFT = 3


def hourly_floor(currency: str) -> int:
    return HOURLY_FLOORS.get(currency, max(HOURLY_FLOORS.values()))


class Drafts:
    def __init__(self, api: ProlificApi, audience: Audience, config: Config, campaign_id: str) -> None:
        self._api, self._audience, self._config, self._campaign_id = api, audience, config, campaign_id
        self._spare_name = f"crowdops {campaign_id} draft"

    def quote(self, terms: Shape, places: int) -> Quote:
        if terms["estimate"] is None:
            raise InputError(
                'On Prolific a task needs `estimate`, the time that a sitting takes, such as "10m".'
            )
        funds = self._api.get(f"workspaces/{self._audience.workspace}/balance/")
        _check_pay(terms, funds["currency_code"])
        self._audience.filters(Admission(**terms["admission"]))
        asked = {"reward": terms["reward"], "total_available_places": places}
        total = round(self._api.call("POST", "study-cost-calculator/", asked)["total_cost"])
        warnings = (
            [f"{fault} The study is published only once it does."] if (fault := self.site_fault()) else []
        )
        rewards = places * terms["reward"]
        return Quote(rewards, total, funds["currency_code"], funds.get("available_balance"), warnings)

    def site_fault(self) -> str | None:
        """Why participants could not work if they came now."""
        if not self._config.marketplace.check_site:
            return None
        address = self._config.site.url
        try:
            said = httpx.get(f"{address}/prolific/ready", timeout=10).json()
        except (httpx.HTTPError, ValueError):
            said = None
        if not isinstance(said, dict) or said.get("campaign") != self._campaign_id:
            return f"This campaign's `crowdops serve` does not answer at {address}."
        return None if said.get("ready") else f"`crowdops serve` does not have {TOKEN_VARIABLE} set."

    @contextmanager
    def spare(self, terms: Shape, places: int) -> Iterator[None]:
        """A draft for as long as a person decides. It is deleted afterwards, unless a study has taken it."""
        request = shapes.study_request(self._config, terms, places) | {
            "filters": self._audience.filters(Admission(**terms["admission"])),
            "completion_codes": shapes.completion_codes(new_code()),
        }
        try:
            self.save(self._spare_name, request)
            yield
        finally:
            with suppress(MarketDownError, RefusalError):  # the next post reuses one that is left
                self.discard(self._spare_name)

    def name_of(self, study: str) -> str:
        return f"crowdops {self._campaign_id} {study}"

    def save(self, name: str, request: Shape) -> str:
        """Make one draft with this name and content, out of an earlier one or the spare if there is one."""
        request = request | {"internal_name": name}
        for _ in range(TRIES_AT_A_DRAFT):
            if found := self._named(name, self._spare_name):
                self._api.call("PATCH", f"studies/{found[0]['id']}/", request)
                self._delete([twin for twin in found[1:] if twin["internal_name"] == name])
                return str(found[0]["id"])
            try:
                return str(self._api.call("POST", "studies/", request, once=True)["id"])
            except NoReplyError as error:
                fault = str(error)
        raise MarketDownError(f"Prolific is not usable: {fault}")

    def discard(self, name: str) -> None:
        self._delete(self._named(name))

    def _named(self, *names: str) -> list[Shape]:
        listed = self._api.listing(f"projects/{self._config.marketplace.project}/studies/", numbered=True)
        drafts = [row for row in listed if row.get("status") == "UNPUBLISHED"]
        return [row for name in dict.fromkeys(names) for row in drafts if row.get("internal_name") == name]

    def _delete(self, drafts: list[Shape]) -> None:
        for draft in drafts:
            try:
                self._api.call("DELETE", f"studies/{draft['id']}/")
            except RefusalError as refusal:
                if refusal.code != "404":
                    raise


def _check_pay(terms: Shape, currency: str) -> None:
    minutes, floor = shapes.estimated_minutes(terms), hourly_floor(currency)
    if terms["reward"] < (least := math.ceil(floor * minutes * clock.MINUTE / clock.HOUR)):
        hourly = money_text(terms["reward"] * clock.HOUR // (minutes * clock.MINUTE), currency)
        raise InputError(
            f"{money_text(terms['reward'], currency)} for {minutes} min is {hourly} an hour, below "
            f"Prolific's floor of {money_text(floor, currency)}. "
            f"Raise `reward` to at least {money_text(least, currency)}."
        )

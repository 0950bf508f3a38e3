"""An open campaign: the one place where its config, ledger, exchange and marketplace are wired together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from crowdops.config.campaign import CONFIG_NAME, load_config
from crowdops.errors import InputError
from crowdops.ledger.database import Connection
from crowdops.ledger.facts import campaign_facts, keep_in_currency, set_facts
from crowdops.ledger.lock import campaign_lock
from crowdops.ledger.schema import open_database
from crowdops.markets.protocol import Marketplace, Progress, Quote, quietly
from crowdops.money import money_text, quoted_schedule

if TYPE_CHECKING:
    from crowdops.exchange.service import Exchange

Confirm = Callable[[Any], bool]
"""Shown the plan of an operation that spends or affects workers. Nothing is done unless it returns True."""


def go_ahead(plan: object) -> bool:
    return True


class Campaign:
    """`with Campaign("folder") as campaign:` opens one. `progress` and `note` report on long operations."""

    def __init__(
        self,
        folder: Path | str = ".",
        progress: Progress = quietly,
        note: Callable[[str], None] | None = None,
    ) -> None:
        self.folder = Path(folder).resolve()
        self.progress, self.note = progress, note or (lambda text: None)
        self.config = load_config(Path(folder))
        self.fees = self.config.marketplace.fee_schedule
        self.database = open_database(self.config.ledger, self.folder)
        with self.database.read() as connection:
            facts = campaign_facts(connection)
        self.id: str = facts.id
        self.currency: str = facts.currency or self.config.marketplace.currency
        if facts.fee_percent:
            self.fees = quoted_schedule(Decimal(facts.fee_percent))
        self._quote: Quote | None = None
        self._lock_is_held = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "configured_market" in vars(self):
            self.configured_market.close()
        self.database.close()

    def money(self, cents: int) -> str:
        return money_text(cents, self.currency)

    @cached_property
    def exchange(self) -> "Exchange":
        from crowdops.campaign.budget import OutsideFunds
        from crowdops.exchange.service import Exchange

        return Exchange(self.database, self.id, self.fees, OutsideFunds(self.folder))

    @cached_property
    def configured_market(self) -> Marketplace:
        from crowdops.markets.connect import connect

        return connect(self.config, self.exchange, self.id)

    @cached_property
    def market(self) -> Marketplace:
        """The configured marketplace, unless the ledger belongs to another."""
        with self.database.read() as connection:
            self._require_own_market(connection)
        return self.configured_market

    def _require_own_market(self, connection: Connection) -> None:
        bound, configured = campaign_facts(connection).marketplace, self.configured_market.identity
        if bound not in (None, configured):
            raise InputError(
                f"This ledger belongs to {bound}, but {CONFIG_NAME} now names {configured}. Change it back "
                "or start another campaign. If the server only has a new address, run `reconcile --moved`."
            )

    def go_by(self, quote: Quote) -> None:
        """Take the marketplace's word for the currency and the fees. `bind` makes it last."""
        is_fixed = "currency" in self.config.marketplace.model_fields_set
        with self.database.read() as connection:
            kept = campaign_facts(connection).currency or (self.currency if is_fixed else quote.currency)
        if kept != quote.currency:
            raise InputError(
                f"This campaign is kept in {kept}, but the marketplace pays in {quote.currency}."
            )
        self._quote, self.currency = quote, quote.currency
        self.fees = quoted_schedule(Decimal(100 * (quote.total - quote.rewards)) / quote.rewards)

    def bind(self, connection: Connection) -> None:
        """Call in the transaction that queues a post."""
        self._require_own_market(connection)
        keep_in_currency(connection, (self._quote or self.config.marketplace).currency)
        if self._quote:
            set_facts(connection, fee_percent=str(self.fees.percent))
        set_facts(connection, marketplace=self.configured_market.identity)

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        """Held by every operation that sends. It can be taken again by its holder."""
        if self._lock_is_held:
            yield
            return
        on_wait = (lambda: self.note("Waiting for another crowdops command to finish...")) if wait else None
        with campaign_lock(self.database, on_wait):
            self._lock_is_held = True
            try:
                yield
            finally:
                self._lock_is_held = False


def init_campaign(folder: Path | str) -> list[Path]:
    """Write the starter files and an empty ledger. No file is ever replaced."""
    from crowdops.campaign.starter_picture import street_picture

    folder = Path(folder)
    written = (files("crowdops.templates") / "starter").iterdir()
    starters = {folder / entry.name: entry.read_bytes() for entry in written}
    starters[folder / "street.png"] = street_picture()
    if taken := sorted(path for path in starters if path.exists()):
        raise InputError(f"{taken[0]} already exists, and `init` replaces nothing. Choose an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in starters.items():
        path.write_bytes(content)
    Campaign(folder).close()
    return sorted(starters)

"""From settings to a marketplace. Nothing else looks at `kind`."""

from urllib.parse import urlsplit

from crowdops.config.marketplace import MarketplaceSettings
from crowdops.exchange.service import Exchange
from crowdops.markets.local import LocalMarket
from crowdops.markets.mturk import MTurkMarket
from crowdops.markets.protocol import Marketplace


def connect(settings: MarketplaceSettings, exchange: Exchange) -> Marketplace:
    if settings.kind == "local":
        return LocalMarket(exchange)
    from crowdops.markets.boto import BotoTransport

    address = urlsplit(settings.endpoint or "")
    host = address.netloc.rpartition("@")[2].lower()
    return MTurkMarket(f"{address.scheme}://{host}{address.path.rstrip('/')}", BotoTransport(settings))

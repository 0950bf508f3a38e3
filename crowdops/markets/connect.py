"""From settings to a marketplace. Nothing else looks at `kind`."""

from urllib.parse import urlsplit

from crowdops.config.campaign import Config
from crowdops.exchange.service import Exchange
from crowdops.markets.local import LocalMarket
from crowdops.markets.mturk import MTurkMarket
from crowdops.markets.protocol import Marketplace


def connect(config: Config, exchange: Exchange, campaign_id: str) -> Marketplace:
    settings = config.marketplace
    if settings.kind == "local":
        return LocalMarket(exchange)
    if settings.kind == "prolific":
        from crowdops.markets.prolific.market import ProlificMarket

        return ProlificMarket(config, exchange, campaign_id)
    from crowdops.markets.boto import BotoTransport

    address = urlsplit(settings.endpoint or "")
    host = address.netloc.rpartition("@")[2].lower()
    return MTurkMarket(f"{address.scheme}://{host}{address.path.rstrip('/')}", BotoTransport(settings))

"""Printing what the outbox did."""

from typing import TYPE_CHECKING, Any

from crowdops.cli.common import say, say_json

if TYPE_CHECKING:
    from crowdops.campaign.sending import Delivery


def finish(
    delivery: "Delivery", as_json: bool, details: dict[str, Any] | None = None, idle: str | None = None
) -> None:
    """Say what was sent, then fail if anything was not."""
    if as_json:
        say_json((details or {}) | {"sent": dict(delivery.done), "faults": delivery.fault_lines()})
    else:
        for line in delivery.deed_lines() or ([idle] if idle and not delivery.faults else []):
            say(line)
    delivery.raise_if_incomplete()

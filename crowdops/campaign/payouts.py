"""The exchange moves no money. This lists what each worker is owed, and records what payroll paid."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from crowdops import clock
from crowdops.campaign.collect import collect_embedded
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.errors import Problem, raise_if_any
from crowdops.formats.ids import fold, id_text
from crowdops.formats.table import cell_text, read_records, write_records
from crowdops.ledger import people
from crowdops.ledger.database import Connection
from crowdops.money import decimal_text, parse_cents

COLUMNS = ("reference", "worker", "name", "amount", "currency")


class Payout(NamedTuple):
    reference: str
    """The worker and the payment's number. It stays the same until it is recorded, which happens once."""
    worker: str
    name: str
    amount: int


def _owed(connection: Connection, origins: list[str]) -> list[Payout]:
    balances, payments = Counter(people.earnings(connection, origins)), Counter[str]()
    for paid in people.recorded_payouts(connection):
        balances[paid.worker_id] -= paid.amount
        payments[paid.worker_id] += 1
    workers = people.all_workers(connection)
    return [
        Payout(f"{w}-{payments[w] + 1}", w, workers[w].name or "", cents)
        for w, cents in sorted(balances.items())
        if cents > 0
    ]


def _origins(campaign: Campaign) -> list[str]:
    """Work done on our own exchange. Another marketplace pays for the work done there."""
    return ["outside", "posted"] if campaign.market.embedded else ["outside"]


def list_payouts(campaign: Campaign, out: Path | None = None) -> list[dict[str, str]]:
    collect_embedded(campaign)
    origins = _origins(campaign)
    with campaign.database.read() as connection:
        owed = _owed(connection, origins)
    rows = [p._asdict() | {"amount": decimal_text(p.amount), "currency": campaign.currency} for p in owed]
    if out is not None:
        write_records(out, rows, COLUMNS)
    return rows


def record_payouts(campaign: Campaign, path: Path, confirm: Confirm = go_ahead) -> list[Payout]:
    """Record a payouts file as paid. Rows recorded before are passed over, and part payment is fine."""
    with campaign.locked():
        collect_embedded(campaign)
        origins = _origins(campaign)
        with campaign.database.read() as connection:
            owed = {fold(payout.reference): payout for payout in _owed(connection, origins)}
            recorded = {fold(row.reference): row.amount for row in people.recorded_payouts(connection)}
        new = _read_payments(path, owed, recorded)
        if not confirm(new):
            return []
        with campaign.database.write() as connection:
            rows = [
                {"reference": p.reference, "worker_id": p.worker, "amount": p.amount, "paid_at": clock.now()}
                for p in new
            ]
            people.add_payouts(connection, rows)
        return new


def _read_payments(path: Path, owed: dict[str, Payout], recorded: dict[str, int]) -> list[Payout]:
    problems: list[Problem] = []
    new: dict[str, Payout] = {}
    for line, row in read_records(path, COLUMNS, problems):
        reference = id_text(row.get("reference"))
        key = fold(reference)
        try:
            amount = parse_cents(cell_text(row.get("amount")))
            if key in recorded and recorded[key] != amount:
                raise ValueError(
                    f"{reference} was already paid, as {decimal_text(recorded[key])}; list again"
                )
            if key in recorded or not amount:
                continue
            if key not in owed or key in new:
                raise ValueError(
                    f"the reference {reference!r} is repeated, or is not one that `payouts` lists"
                )
            if amount > owed[key].amount:
                raise ValueError(
                    f"{decimal_text(amount)} is more than the {decimal_text(owed[key].amount)} owed"
                )
            new[key] = owed[key]._replace(amount=amount)
        except ValueError as error:
            problems.append(Problem(path, line, str(error)))
    raise_if_any(problems)
    return list(new.values())

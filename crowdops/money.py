"""Exact money. Every amount is an integer count of cents (or pence)."""

import re
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Decimal

AMOUNT = re.compile(r"[$£€]?\s*(?=[.,]?\d)(\d{0,9})(?:\.(\d{1,2})0*|,(\d{1,2}))?\s*[$£€]?", re.ASCII)
SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}
LARGE_HIT_ASSIGNMENTS = 10


def parse_cents(text: str) -> int:
    """Read `0.15`, `$0.15` or `0,15`. Fractions of a cent and thousands separators are refused."""
    match = AMOUNT.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not an amount in whole cents, such as 0.15 or 1200.00")
    return int(match[1] or 0) * 100 + int((match[2] or match[3] or "").ljust(2, "0"))


def decimal_text(cents: int) -> str:
    return f"{Decimal(int(cents)).scaleb(-2):.2f}"


def mean_text(cents: float) -> str:
    """A mean, not a payment, so it keeps a tenth of a cent."""
    return f"{cents / 100:.3f}"


def money_text(cents: int, currency: str = "USD") -> str:
    sign = "-" if cents < 0 else ""
    return f"{sign}{SYMBOLS.get(currency, currency + ' ')}{Decimal(abs(int(cents))).scaleb(-2):,.2f}"


@dataclass(frozen=True)
class FeeSchedule:
    """What a marketplace adds to each payment. Rates are percentages."""

    percent: Decimal = Decimal(0)
    large_hit_percent: Decimal = Decimal(0)
    masters_percent: Decimal = Decimal(0)
    minimum: int = 0
    rounding: str = ROUND_HALF_UP

    def on_reward(self, reward: int, assignments_at_creation: int, masters: bool = False) -> int:
        percent = self.percent
        if assignments_at_creation >= LARGE_HIT_ASSIGNMENTS:
            percent += self.large_hit_percent
        if masters:
            percent += self.masters_percent
        return self._fee(reward, percent)

    def on_bonus(self, amount: int) -> int:
        return self._fee(amount, self.percent)

    def _fee(self, amount: int, percent: Decimal) -> int:
        return max(self.minimum, int((amount * percent / 100).to_integral_value(self.rounding)))


def quoted_schedule(percent: Decimal) -> FeeSchedule:
    """For a marketplace that quotes a rate but no rounding: what is set aside must not fall short."""
    return FeeSchedule(percent.quantize(Decimal("0.000001"), ROUND_DOWN), rounding=ROUND_UP)


FEE_SCHEDULES = {
    "none": FeeSchedule(),
    "mturk": FeeSchedule(Decimal(20), large_hit_percent=Decimal(20), masters_percent=Decimal(5), minimum=1),
}

"""How much one visitor may send."""

import time

MAX_FORM_BYTES = 2**16
MAX_ANSWER_BYTES = 2**22
MAX_FIELDS = 5000
REQUESTS_A_SECOND = 30
BURST = 300
MOST_VISITORS_COUNTED = 100_000


class RateLimiter:
    """Each process counts for itself: this sheds load, and nothing depends on it being exact."""

    def __init__(self) -> None:
        self._caught_up_at: dict[str, float] = {}

    def allows(self, visitor: str) -> bool:
        now = time.monotonic()
        caught_up_at = max(now, self._caught_up_at.get(visitor, now)) + 1 / REQUESTS_A_SECOND
        if caught_up_at - now > BURST / REQUESTS_A_SECOND:
            return False
        if len(self._caught_up_at) >= MOST_VISITORS_COUNTED:
            self._caught_up_at.clear()
        self._caught_up_at[visitor] = caught_up_at
        return True

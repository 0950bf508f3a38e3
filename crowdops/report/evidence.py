"""Who to block, look at or allowlist, and why.

Each block rests on an exact one-sided binomial test, with Bonferroni's correction for the number of workers
tested, so a large crowd does not throw up suspects by chance. A worker is compared with the others on the
same work, so a broken batch or a hard task counts against nobody. The others count once each, however much
they did, so one busy cheat cannot hide another.
"""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv

from crowdops.config.workers import AllowlistSettings
from crowdops.report.wording import duration, share
from crowdops.report.workers import Crowd

FEWEST_TRIALS = 10
RISK = 0.05
"""For each test: the chance that it is sure about anybody wrongly."""
WORTH_A_LOOK = 0.01
"""One worker's chance, uncorrected, below which rejections or gold are worth a look."""
TOLERATED = 0.8
"""Doing this share as well as the others is never held against a worker."""
RUSHED = 0.25
"""Of the typical worker's time."""
FEWEST_FOR_TYPICAL = 3
UNRELIABLE = 0.5
"""Of the median worker's reliability."""


def suggestions(crowd: Crowd, records: pd.DataFrame, rule: AllowlistSettings) -> list[dict[str, Any]]:
    """Those to `block`, then to `look` at, then to `allowlist`, the strongest cases first.

    Speed and disagreement are reasons to look, never to block: the best worker can show both.
    """
    approval, gold = _approval(crowd.work), _beside_others(crowd.gold, "task")
    tests = [_tested(table, TOLERATED * table["others"]) for table in (approval, gold)]
    sure = dict.fromkeys(worker for test in tests for worker in test.index[test["is_sure"]])
    suspect = [test[test["is_sure"] | (test["chance"] < WORTH_A_LOOK)] for test in tests]
    findings = [
        _often_rejected(suspect[0]),
        _failing_gold(suspect[1]),
        _rushing(crowd.work),
        _disagreeing(records),
    ]
    names = records["name"].dropna().to_dict()
    blocked = set(records.index[records["block"].notna()])
    doubted = dict.fromkeys(worker for worker in chain(sure, *findings) if worker not in blocked)
    cases = [
        (
            worker,
            "block" if worker in sure else "look",
            [found[worker] for found in findings if worker in found],
        )
        for worker in doubted
    ]
    weak = gold.index[_chance(gold, gold["others"]) < RISK]
    proven = _proven(records, rule, [*doubted, *weak], int(crowd.people["allowlisted"].eq(True).sum()))
    cases += [(worker, "allowlist", [why]) for worker, why in proven.items()]
    return [
        {"worker": worker, "name": names.get(worker), "action": action, "evidence": evidence}
        for worker, action, evidence in cases
    ]


def _chance(table: pd.DataFrame, rate: Any) -> Any:
    """Of a `score` this low, or lower, from those `tried`."""
    return bdtr(np.ceil(table["score"].round(6)).astype(int), table["tried"].astype(int), rate)


def _tested(table: pd.DataFrame, rate: Any) -> pd.DataFrame:
    """Workers with enough trials, the least likely first. `is_sure`: too low for this rate, beyond doubt."""
    tested = table.assign(chance=_chance(table, rate))[table["tried"] >= FEWEST_TRIALS]
    return tested.assign(is_sure=tested["chance"] * len(tested) < RISK).sort_values("chance", kind="stable")


def _beside_others(cells: pd.DataFrame, group: str) -> pd.DataFrame:
    """By worker: `tried`, `score`, and the rate of the `others` in the same groups.

    Where a worker was alone there is nobody to show that the work could be done, so the bar there is zero.
    """
    rate = cells["score"] / cells["tried"]
    rates = rate.groupby(cells[group])
    others = ((rates.transform("sum") - rate) / (rates.transform("size") - 1).clip(lower=1)).clip(0, 1)
    sums = cells.assign(others=others * cells["tried"]).groupby("worker", observed=True)
    table = sums[["tried", "score", "others"]].sum()
    return table.assign(others=table["others"] / table["tried"])


def _approval(work: pd.DataFrame) -> pd.DataFrame:
    decided = work.loc[work["approved"] | work["rejected"], ["worker", "batch", "approved"]]
    cells = decided.groupby(["worker", "batch"], observed=True)["approved"].agg(tried="size", score="sum")
    return _beside_others(cells.reset_index(), "batch")


def _often_rejected(table: pd.DataFrame) -> dict[str, str]:
    return {
        str(worker): f"{row['tried'] - row['score']:,} of {row['tried']:,} decided assignments were rejected "
        f"({share(1 - row['score'] / row['tried'], 0)}), against {share(1 - row['others'], 0)} for others "
        "in the same batches."
        for worker, row in table.to_dict("index").items()
    }


def _failing_gold(table: pd.DataFrame) -> dict[str, str]:
    return {
        str(worker): f"Scored {share(row['score'] / row['tried'], 0)} on {row['tried']:,} gold items, "
        f"against {share(row['others'], 0)} for others on the same tasks."
        for worker, row in table.to_dict("index").items()
    }


def _rushing(work: pd.DataFrame) -> dict[str, str]:
    """A sign test: is the worker's median time under a quarter of the typical worker's?"""
    medians = work.groupby(["batch", "worker"], observed=True)["seconds"].median().dropna().groupby("batch")
    typical = medians.median()[medians.size() >= FEWEST_FOR_TYPICAL]
    timed = work[["worker", "seconds"]].assign(typical=work["batch"].map(typical).astype(float)).dropna()
    unhurried = timed.assign(score=timed["seconds"] >= RUSHED * timed["typical"], tried=1)
    tested = _tested(unhurried.groupby("worker", observed=True)[["tried", "score"]].sum(), 0.5)
    found = tested[tested["is_sure"]]
    paces = timed[timed["worker"].isin(found.index)].groupby("worker", observed=True).median()
    return {
        str(worker): f"{row['tried'] - row['score']:,} of {row['tried']:,} assignments took under a quarter "
        f"of the usual time: a median of {duration(row['seconds'])}, against {duration(row['typical'])}."
        for worker, row in found.join(paces).to_dict("index").items()
    }


def _disagreeing(records: pd.DataFrame) -> dict[str, str]:
    reliability = records.loc[records["approved"] >= FEWEST_TRIALS, "reliability"].dropna().sort_values()
    usual = reliability.median()
    return {
        str(
            worker
        ): f"Often far from the agreed labels: reliability {value:.2f}, against a median of {usual:.2f}."
        for worker, value in reliability[reliability < UNRELIABLE * usual].items()
    }


def _proven(
    records: pd.DataFrame, rule: AllowlistSettings, doubted: list[str], members: int
) -> dict[str, str]:
    """Those surely above the allowlist's approval rate, while it has room. Presumed pay proves nothing."""
    approved = records["approved"] - records["presumed_paid"]
    table = records.assign(tried=approved + records["rejected"], score=records["rejected"])
    table = _tested(table, 1 - rule.approved_over / 100)
    table = table[table["is_sure"] & (table["standing"] == "ordinary") & ~table.index.isin(doubted)]
    table = table.assign(floor=betaincinv(table["tried"] - table["score"], table["score"] + 1, RISK))
    room = max(0, rule.size - members)
    best = table.sort_values(["floor", "quality"], ascending=False, kind="stable").head(room)
    return {
        str(
            worker
        ): f"{row['tried'] - row['score']:,} of {row['tried']:,} reviewed assignments were approved; "
        f"the true rate is at least {share(row['floor'])}, with {1 - RISK:.0%} confidence."
        for worker, row in best.to_dict("index").items()
    }

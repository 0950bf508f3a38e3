"""The report as one page of HTML."""

import base64
import hashlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from crowdops.formats.pages import render_page
from crowdops.report import label_plots, plots, tables, wording
from crowdops.report.labels import LabelWork


def render_report(figures: Mapping[str, Any], work: pd.DataFrame, labels: LabelWork | None) -> str:
    currency, cases = figures["currency"], figures["suggestions"]
    script = render_page("report/tables.js")
    return render_page(
        "report/report.html",
        report=figures,
        say=wording,
        amount=partial(wording.amount, currency=currency),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        charts={
            "throughput": plots.throughput(work),
            "completion": plots.completion(work, figures["batches"]),
            "time": plots.time_per_hit(work, figures["time_per_hit"]),
            "wage": plots.hourly_pay(work, figures["hourly_wage"], currency),
            "approval": plots.approval_by_worker(figures["workers"], cases),
            "spending": plots.spending(work, figures),
            "concentration": plots.concentration(figures["workers"]),
        }
        | (label_plots.label_charts(labels) if labels else {}),
        drawings=[label_plots.drawing(item) for item in labels.disputed] if labels else [],
        tables={
            "batches": tables.batches(figures["batches"]),
            "costs": tables.costs(figures["batches"], currency),
            "workers": tables.workers(figures["workers"], currency),
            "doubted": tables.suggestions([case for case in cases if case["action"] != "allowlist"]),
            "proven": tables.suggestions([case for case in cases if case["action"] == "allowlist"]),
            "held": tables.held(figures["held"]),
            "categories": tables.pose_categories(figures["labels"].get("pose", {}).get("categories", [])),
        },
    )

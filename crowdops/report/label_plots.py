"""The charts of labels, and drawings of poses that disagree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdops.pose.poses import Floats, Poses
from crowdops.report import axes
from crowdops.report.charts import Chart, even_edges, histogram
from crowdops.report.labels import Disputed, LabelWork

# One stroke along all twelve edges of a box, by corner, and then the mast that shows which end is +y.
STROKE = [0, 1, 2, 3, 0, 4, 5, 1, 5, 6, 2, 6, 7, 3, 7, 4]
MAST = [8, 9]
NEAREST_DEPTH = 1e-3
HUES = 5
CURVE_POINTS = 200


@dataclass(frozen=True)
class Drawing:
    case: Disputed
    views: dict[str, list[tuple[str, str]]]
    """Each view's paths in a square of 100, with their tones."""


def label_charts(work: LabelWork) -> dict[str, Chart | None]:
    poses, masks = (work.items[work.items["kind"] == kind] for kind in ("pose", "mask"))
    return {
        "pose_answers": _answers(poses),
        "pose_confidence": _confidence(poses),
        "mask_confidence": _confidence(masks),
        "mask_answers": _answers(masks),
        "translation": _error(work.errors, "translation_cm", "Position error", " cm"),
        "rotation": _error(work.errors, "rotation_degrees", "Rotation error", "\N{DEGREE SIGN}"),
    }


def _answers(items: pd.DataFrame) -> Chart | None:
    if items.empty:
        return None
    least, most = min(1, int(items["answers"].min())), max(4, int(items["answers"].max()))
    ticks = {float(number): str(number) for number in range(least, most + 1, 1 + most // 12)}
    statuses = {"agreed": "main", "needs_more": "soft", "unresolved": "warn"}
    return histogram(
        "Answers per item",
        "Items, by the number of usable answers",
        axes.Axis(least - 0.5, most + 0.5, ticks),
        np.arange(least - 0.5, most + 1),
        {
            status.replace("_", " "): (tone, items["answers"][items["status"] == status].to_numpy())
            for status, tone in statuses.items()
        },
        lambda left, _: f"{left + 0.5:.0f} answer(s)",
    )


def _confidence(items: pd.DataFrame) -> Chart | None:
    rated = items[items["confidence"].notna() & (items["source"] != "lead")]
    if rated.empty:
        return None
    x = axes.from_zero(1, least_step=0.2)
    return histogram(
        "Confidence",
        "Items that no lead has checked, by the confidence in their label",
        x,
        even_edges(x, 40),
        {
            source: (tone, rated["confidence"][rated["source"] == source].to_numpy())
            for source, tone in (("crowd", "main"), ("automatic", "hue-1"))
        },
        lambda left, right: f"{left:.3g} to {right:.3g}",
    )


def _error(errors: pd.DataFrame, column: str, title: str, unit: str) -> Chart | None:
    if errors.empty:
        return None
    reach = np.nanquantile(errors[[column, f"first_{column}"]].to_numpy(float), 0.97)
    x = axes.from_zero(reach, lambda value: f"{value:g}{unit}", least_step=0.1)
    chart = Chart(title, "Share of items within this far of the truth", x, axes.shares())
    limits = np.linspace(0, x.high, CURVE_POINTS)
    for name, tone, label in ((f"first_{column}", "grey", "first answer"), (column, "main", "label")):
        if len(values := np.sort(errors[name].dropna().to_numpy())):
            within = np.searchsorted(values, limits, side="right") / len(values)
            chart.add_line(limits, within, tone, f"{label}: mean {values.mean():.1f}{unit}")
    return chart


def drawing(case: Disputed) -> Drawing:
    poses = Poses.join([case.answers, case.label]) if case.label else case.answers
    up = poses.rotation[:, :, 1] * poses.size[:, 1:2]
    mast = poses.center[:, None] + up[:, None] * np.array([0.5, 0.75])[:, None]
    points = np.concatenate([poses.corners(), mast], axis=1)
    tones = [f"hue-{n % HUES}{' aside' * aside}" for n, aside in enumerate(case.set_aside)]
    tones += ["ink final"] * bool(case.label)
    views = {
        "From the camera": points[..., :2] / np.maximum(points[..., 2:], NEAREST_DEPTH),
        "From above": points[..., [0, 2]] * (1, -1),
    }
    return Drawing(case, {name: list(zip(_paths(flat), tones, strict=True)) for name, flat in views.items()})


def _paths(flat: Floats) -> list[str]:
    low, high = flat.min(axis=(0, 1)), flat.max(axis=(0, 1))
    fitted = 50 + 88 * (flat - (low + high) / 2) / max((high - low).max(), 1e-12)
    return [
        "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in box[part]) for part in (STROKE, MAST))
        for box in fitted
    ]

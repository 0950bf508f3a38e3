"""The consensus rule of the thesis on crowdsourced 9-DoF pose annotation for the IDEO dataset.

Three answers, then one more until a pair agrees. Of the answers that agree with another, the one with the
best 2D IoU is the label.
"""

import numpy as np

from crowdops.pose.answers import Answers, Verdicts, runs, sums
from crowdops.pose.iou_engines import PairIou
from crowdops.pose.poses import Bools, Ints
from crowdops.pose.symmetry import align

FIRST_ANSWERS = 3


def pick_by_agreement(answers: Answers, iou: PairIou) -> Verdicts:
    """Replays each item's answers in order, so any that came after it was settled do not count.

    Confidence is the share of the counted answers that agree with another. A worker's reliability is that
    share among their own counted answers.
    """
    agreeing = np.zeros(len(answers.item), bool)
    agreed = np.zeros(len(answers.counts), bool)
    counted = np.zeros(len(answers.item), bool)
    waiting = np.arange(len(answers.counts))
    for rank in range(answers.counts.max()):
        waiting = waiting[answers.counts[waiting] > rank]
        newest = answers.starts[waiting] + rank
        counted[newest] = True
        run, place = runs(np.full(len(waiting), rank))
        later, earlier = newest[run], answers.starts[waiting][run] + place
        close = _agree(answers, earlier, later, iou)
        agreeing[earlier[close]] = agreeing[later[close]] = True
        if rank + 1 >= FIRST_ANSWERS:
            agreed = answers.total(agreeing) > 0
            agreed &= answers.counts >= FIRST_ANSWERS
            waiting = waiting[~agreed[waiting]]
        if len(waiting) == 0:
            break
    winners = answers.best(np.where(agreeing, np.nan_to_num(answers.iou_2d, nan=-1), -2))
    workers = answers.worker.max() + 1
    judged = counted & (answers.counts > 1)[answers.item]
    return Verdicts(
        agreed=agreed,
        poses=answers.poses[winners],
        confidence=answers.total(agreeing) / answers.total(counted),
        used=agreeing,
        flipped=np.zeros_like(agreeing),
        reliability=(sums(answers.worker, agreeing, workers) + 1)
        / (sums(answers.worker, judged, workers) + 2),
    )


def _agree(answers: Answers, earlier: Ints, later: Ints, iou: PairIou) -> Bools:
    item = answers.item[earlier]
    min_iou, max_angle = (threshold[item] for threshold in answers.thresholds)
    first = answers.poses[earlier]
    # Spin alone would take the IoU of two identical cups down to 0.707.
    second, angle = align(first, answers.poses[later], answers.symmetries[item])
    close = angle < max_angle
    if close.any():
        close[close] = iou(first[close], second[close]) > min_iou[close]
    return close

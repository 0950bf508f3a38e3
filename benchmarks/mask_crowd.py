"""Real workers' outlines against cleaned ones. Each photo is cleaned by weights that never saw it.

python benchmarks/mask_crowd.py DATA [--sam] [--draws N]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from crowdops.formats.mask_answers import read_mask_answers
from crowdops.mask.patch import Patch, Window
from crowdops.pipelines.denoise import denoise
from crowdops.pipelines.mask_jobs import learn_workers, plan_jobs
from crowdops.pipelines.mask_options import DEFAULT_SAM, Options
from crowdops.pipelines.mask_truth import Truths
from crowdops.pipelines.parallel import Workers
from crowdops.pipelines.train import train

COUNTS = (1, 2, 3, 5)
CAREFUL_IOU = 0.95
GOOD_WORKER = 0.88


class Study:
    """The answers, and for each photo the weights and workers' records that come from the other photos."""

    def __init__(self, folder, sam=None):
        self.answers = read_mask_answers(folder / "answers.jsonl")
        truths = Truths(folder / "truth.jsonl")
        self.by_item, self.drawn, self.truth, self.folds = defaultdict(list), {}, {}, []
        for job in plan_jobs(self.answers, None):
            size = job.size()
            for answer in job.answers:
                self.by_item[answer.item].append(answer)
                self.drawn[answer] = answer.patch(size)
            items = list(dict.fromkeys(answer.item for answer in job.answers))
            self.truth |= {item: truths.get(item, size) for item in items}
            others = [answer for answer in self.answers if answer.item not in items]
            models, _ = train(folder / "truth.jsonl", others, options=Options(sam=sam))
            records = learn_workers(plan_jobs(others, None), {}, Workers())
            self.folds.append(
                (items, Options(sam=sam, models={each.evidence: each for each in models}), records)
            )

    def score(self, answer):
        return self.truth[answer.item].score(self.drawn[answer])

    def vote(self, answers):
        window = Window.spanning(self.drawn[answer].window for answer in answers)
        votes = sum(self.drawn[answer].on(window).astype(int) for answer in answers)
        return self.truth[answers[0].item].score(Patch.of(2 * votes > len(answers), *window[:2]))

    def clean(self, chosen, with_records=False):
        """IoU, confidence and `uncertain` for each item in `chosen`, which maps it to its answers."""
        found = {}
        for items, options, records in self.folds:
            answers = [answer for item in items for answer in chosen.get(item, ())]
            result = denoise(answers, None, options, known_reliability=records if with_records else {})
            assert not result.failures, result.failures
            for mask in result.masks:
                found[mask.item] = self.truth[mask.item].score(mask.patch), mask.confidence, mask.uncertain
        return np.array([found[item] for item in chosen])

    def orders(self, draws):
        """Each item's answers in a random order, which is the order in which a campaign would buy them."""
        random = np.random.default_rng(0)
        for _ in range(draws):
            yield {item: random.permutation(given).tolist() for item, given in self.by_item.items()}


def first(order, count):
    return {item: given[:count] for item, given in order.items()}


def print_cleaning(study, orders, counts=COUNTS):
    print("| Outlines | Majority vote | Cleaned | Cleaned, with workers' records | Best outline (oracle) |")
    print("|---|---|---|---|---|")
    cleaned = {}
    for count in counts:
        picks = [first(order, count) for order in orders]
        groups = [given for chosen in picks for given in chosen.values()]
        cleaned[count] = np.vstack([study.clean(chosen) for chosen in picks])
        known = np.vstack([study.clean(chosen, with_records=True) for chosen in picks])
        columns = (
            list(map(study.vote, groups)),
            cleaned[count][:, 0],
            known[:, 0],
            [max(map(study.score, given)) for given in groups],
        )
        print(f"| {count} | {' | '.join(f'{np.mean(each):.4f}' for each in columns)} |", flush=True)
    return cleaned


def print_careful(study):
    print("\n| Careful outlines, each cleaned alone | Count | Before | After |\n|---|---|---|---|")
    records = {item: known for items, _, known in study.folds for item in items}
    careful = [answer for answer in study.answers if study.score(answer) >= CAREFUL_IOU]
    good = [answer for answer in careful if records[answer.item].get(answer.worker, 0) >= GOOD_WORKER]
    for name, answers, known in (("By workers known to be good", good, True), ("No records", careful, False)):
        after = [study.clean({answer.item: [answer]}, known)[0, 0] for answer in answers]
        before = list(map(study.score, answers))
        print(f"| {name} | {len(answers)} | {np.mean(before):.4f} | {np.mean(after):.4f} |")


def print_buying(cleaned):
    """What one more outline is worth, for items that `tick` would and would not send out again."""
    print("\n| Outlines so far | Masks | Share | Mean confidence | Mean IoU | Gain from one more |")
    print("|---|---|---|---|---|---|")
    for count in (1, 2):
        (iou, confidence, unsure), then = cleaned[count].T, cleaned[count + 1][:, 0]
        for name, own in (("uncertain", unsure > 0), ("the rest", unsure == 0)):
            figures = (own, confidence[own], iou[own], (then - iou)[own])
            print(f"| {count} | {name} | {' | '.join(f'{np.mean(each):.3f}' for each in figures)} |")
    iou, _, unsure = np.array([cleaned[count] for count in (1, 2, 3)]).transpose(2, 0, 1)
    bought = np.cumprod(unsure[:2] > 0, axis=0).sum(axis=0)
    reached = iou[bought, np.arange(len(bought))].mean()
    print(f"\nBuying up to 3 while uncertain: {1 + bought.mean():.2f} outlines an item, IoU {reached:.4f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sam", action="store_true")
    parser.add_argument("--draws", type=int, default=30)
    given = parser.parse_args()
    study = Study(given.data / "crowd-polygons", DEFAULT_SAM if given.sam else None)
    cleaned = print_cleaning(study, list(study.orders(given.draws)))
    print_careful(study)
    print_buying(cleaned)


if __name__ == "__main__":
    main()

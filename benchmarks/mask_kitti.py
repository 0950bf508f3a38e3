"""The paper's tables on KITTI. Each drive is segmented by weights and shapes fitted on the other drives.

python benchmarks/mask_kitti.py DATA [TABLE...]
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from mask_grabcut import BASELINES, run_grabcut

from crowdops.formats.mask_answers import read_mask_answers
from crowdops.mask.learn import calibrate
from crowdops.mask.potentials import choose_potentials
from crowdops.pipelines.denoise import UNCERTAIN_BELOW
from crowdops.pipelines.mask_evaluation import evaluate, evaluate_masks, patches_of
from crowdops.pipelines.mask_jobs import plan_jobs
from crowdops.pipelines.mask_options import DEFAULT_SAM, Options, read_cad
from crowdops.pipelines.mask_photo import segment_job
from crowdops.pipelines.mask_truth import Truths
from crowdops.pipelines.mask_validation import Fold, make_folds, score_fold, split_jobs
from crowdops.pipelines.parallel import Workers
from crowdops.pipelines.train import Recipe, jobs_with_one_depth, prepare_lessons

DEFAULT, PAPER = Recipe(), Recipe(paper=True)
SIZES = (5, 10, 20, 37)


def row(*cells):
    print(f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in cells)} |", flush=True)


def head(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def by_group(found):
    return ", ".join(f"{each.name} {each.mean_iou:.3f}" for each in found.by_size + found.by_occlusion)


class Tables:
    def __init__(self, data):
        self.data, self.kitti = data, data / "kitti"
        self.truths = Truths(self.kitti)
        self.outlines = self.kitti / "simulated-crowd.jsonl"
        self.folds = cache(self._folds)

    def jobs(self, depth, crowd=False):
        answers = read_mask_answers(self.outlines) if crowd else None
        return jobs_with_one_depth(plan_jobs(answers, self.kitti), Options(depth))

    def _folds(self, depth):
        return list(make_folds(self.jobs(depth), self.truths, Options(depth), DEFAULT, Workers()))

    def held_out(self, options, recipe=DEFAULT, crowd=False):
        """What `train` on the other drives and then `denoise` give."""
        masks = []
        for taught, tested in split_jobs(self.jobs(options.depth, crowd)):
            lessons, ready = prepare_lessons(taught, self.truths, options, recipe, Workers())
            model = calibrate(lessons.examples, lessons.learn(recipe, Workers()))
            ready = replace(ready, models={**ready.models, model.evidence: model})
            masks += [each.mask for job in tested for each in segment_job(ready, False, job)]
        return masks

    def report(self, name, *arguments, **options):
        masks = self.held_out(*arguments, **options)
        found = evaluate(patches_of(masks), self.truths)
        drives = {}
        for item, iou in found.items.items():
            drives.setdefault(item.split("/")[0], []).append(iou)
        scored = [(mask.confidence, found.items[mask.item]) for mask in masks if mask.item in found.items]
        confidence, iou = np.array(scored).T
        unsure = confidence < UNCERTAIN_BELOW
        row(
            name,
            found.objects,
            found.mean_iou,
            ", ".join(f"{np.mean(each):.3f}" for each in drives.values()),
            float(confidence.mean()),
            f"{unsure.mean():.0%}: {iou[unsure].mean():.3f}, others {iou[~unsure].mean():.3f}",
        )
        return found

    def mean(self, folds, recipe):
        return float(np.mean([iou for fold in folds for iou in score_fold(fold, recipe, Workers())]))

    def start_reports(self):
        head("Evidence", "Cars", "Mean IoU", "By drive", "Mean confidence", "Uncertain: their IoU")

    def evidence(self):
        self.start_reports()
        lidar = self.report("LIDAR", Options("lidar"))
        self.report("Stereo", Options("stereo"))
        self.report("LIDAR and a simulated outline", Options("lidar"), crowd=True)
        self.report("Boxes alone", Options("none"))
        drawn = evaluate_masks(self.outlines, self.kitti).items
        print(f"\nThe simulated outlines alone: {np.mean([drawn[item] for item in lidar.items]):.3f}.")
        print(f"With LIDAR: {by_group(lidar)}.")

    def sam(self):
        self.start_reports()
        self.report("LIDAR and SAM", Options("lidar", sam=DEFAULT_SAM))

    def hybrid(self):
        """Every kind of depth on the same cars, which are those that have both."""
        head("Depth", "Cars", "Default model", "The paper's model")
        for depth in ("stereo", "lidar", "hybrid"):
            folds = list(make_folds(self.jobs("hybrid"), self.truths, Options(depth), DEFAULT, Workers()))
            cars = sum(len(fold.held_out.examples) for fold in folds)
            row(depth, cars, self.mean(folds, DEFAULT), self.mean(folds, PAPER))

    def baselines(self):
        head("Method", "Mean IoU")
        for name, seeds in BASELINES.items():
            scores, _ = run_grabcut(self.jobs("lidar"), self.truths, name)
            row(f"GrabCut {name}: {seeds}", float(np.mean(scores)))
        others = ("seeds", "colour_gmm", "shape", "star")
        alone, folds = replace(PAPER, dropped=others), self.folds("lidar")
        gaussian = Recipe(True, ("gaussian_depth_gmm",), (*others, "depth_gmm"))
        row("Dense depth alone, Laplacian MRF", self.mean(folds, alone))
        row("Dense depth alone, Gaussian MRF", self.mean(folds, gaussian))
        row("Dense depth alone, stereo (on the cars that have it)", self.mean(self.folds("stereo"), alone))
        paper = evaluate(patches_of(self.held_out(Options("lidar"), PAPER)), self.truths)
        row(f"The paper's model, LIDAR ({by_group(paper)})", paper.mean_iou)
        row("The same, with `occluders`", self.mean(folds, replace(PAPER, added=("occluders",))))

    def shapes(self):
        self.start_reports()
        self.report("LIDAR, the meshes in cad/", Options("lidar", meshes=read_cad(self.data / "cad")))
        self.report("LIDAR, average shape per viewpoint", Options("lidar"), Recipe(average_shape=True))

    def ablation(self):
        folds, evidence = self.folds("lidar"), {"box", "lidar"}
        default = choose_potentials(evidence)
        for title, recipe in (("Default model", DEFAULT), ("The paper's model", PAPER)):
            head(title, "Mean IoU")
            row("whole", self.mean(folds, recipe))
            for name in choose_potentials(evidence, recipe.paper):
                row(f"without `{name}`", self.mean(folds, replace(recipe, dropped=(name,))))
        head("Default model", "Mean IoU")
        for name in sorted(set(choose_potentials(evidence, paper=True)) - set(default)):
            row(f"with `{name}`", self.mean(folds, Recipe(added=(name,))))

    def sizes(self):
        """The car's proportions stay as fitted on all of the other drives."""
        head("Training cars", "Mean IoU")
        for size in SIZES:
            folds = [
                Fold(replace(taught, examples=taught.examples[:size]), held_out)
                for taught, held_out in self.folds("lidar")
            ]
            row(size, self.mean(folds, DEFAULT))


def main():
    usual = ["evidence", "hybrid", "baselines", "shapes", "ablation", "sizes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(usual)} and sam; by default all but sam")
    given = parser.parse_args()
    tables = Tables(given.data)
    for name in given.tables or usual:
        getattr(tables, name)()


if __name__ == "__main__":
    main()

"""The paper's three GrabCut baselines, on crops, with OpenCV."""

import time

import cv2
import numpy as np

from crowdops.mask.patch import NOTHING, Patch, Window

ROUNDS = 5
MARGIN = 10
BASELINES = {
    "A": "the whole box as a first guess",
    "B": "the box's middle quarter as seeds",
    "C": "LIDAR seeds",
}


def grabcut(frame, box, baseline):
    whole = Window.of_image(frame.size)
    inner = Window.around(np.reshape(box.rectangle, (2, 2))).within(whole)
    crop = inner.grown(MARGIN).within(whole)
    labels = np.full(crop.size, cv2.GC_BGD, np.uint8)
    inside = labels[inner.slices_in(crop)]
    height, width = inner.size
    inside[:] = cv2.GC_PR_FGD
    if baseline == "B":
        inside[height // 4 : height - height // 4, width // 4 : width - width // 4] = cv2.GC_FGD
    if baseline == "C":
        points, pixels = frame.lidar.within(inner)
        own = (np.abs(box.own(points) / box.size + (0, 0.5, 0)) <= 0.5).all(axis=1)
        x, y = (pixels - inner[:2]).astype(int).T
        inside[y, x] = np.where(own, cv2.GC_FGD, cv2.GC_BGD)
    if not (labels % 2).any():
        return NOTHING
    photo = np.ascontiguousarray(frame.photo[crop.slices])
    cv2.grabCut(photo, labels, None, np.zeros((1, 65)), np.zeros((1, 65)), ROUNDS, cv2.GC_INIT_WITH_MASK)
    return Patch.of(labels % 2, crop.left, crop.top)


def run_grabcut(planned, truths, baseline):
    """The IoU of each car that has a truth, and the CPU seconds spent in GrabCut itself."""
    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    scores, seconds = [], 0.0
    for job in planned:
        frame = job.load("lidar")
        for line, box in frame.boxes.items():
            if box.label == "Car" and (truth := truths.get(f"{job.name}/{line}", frame.size)):
                start = time.process_time()
                patch = grabcut(frame, box, baseline)
                seconds += time.process_time() - start
                scores.append(truth.score(patch))
    return scores, seconds

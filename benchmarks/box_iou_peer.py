"""Times pytorch3d for box_iou.py. It runs in pytorch3d's own environment, which need not have crowdops."""

import json
import sys
import time

import numpy as np
import torch
from pytorch3d.ops import box3d_overlap

torch.set_num_threads(1)
boxes = np.load(sys.argv[1])
a, b = (torch.tensor(boxes[name], dtype=torch.float32) for name in "ab")
times = []
for _ in range(3):
    began = time.process_time()
    box3d_overlap(a, b)
    times.append(time.process_time() - began)

hard = []
hard_a, hard_b = (torch.tensor(boxes[name], dtype=torch.float32) for name in ("hard_a", "hard_b"))
for row in range(len(hard_a)):
    try:
        hard.append(box3d_overlap(hard_a[[row]], hard_b[[row]])[1].item())
    except ValueError:
        hard.append(None)
print(json.dumps({"rate": len(a) * len(b) / min(times), "hard": hard}))

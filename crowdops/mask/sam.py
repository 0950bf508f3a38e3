"""SAM 2 (Ravi et al., 2024) through transformers, as one more source of evidence."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from crowdops.errors import InputError
from crowdops.mask.patch import Array, Window

PROMPTS_AT_ONCE = 8


class Sam:
    def __init__(self, checkpoint: str) -> None:
        try:
            import torch
            from transformers import Sam2Model, Sam2Processor, logging
        except ImportError as error:
            raise InputError(f"--sam needs the sam extra: pip install 'crowdops[sam]' ({error})") from error
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.torch = torch
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            self.processor = Sam2Processor.from_pretrained(checkpoint)
            self.model = Sam2Model.from_pretrained(checkpoint).to(self.device).eval()
        except (OSError, ValueError) as error:
            raise InputError(f"The SAM 2 checkpoint {checkpoint} cannot be loaded: {error}") from error

    def embed(self, photo: Array) -> Any:
        pixels = self.processor(images=photo, input_data_format="channels_last", return_tensors="pt")
        return self.model.get_image_embeddings(pixels["pixel_values"].to(self.device))

    def logits(self, photo: Array, prompts: Sequence[Window]) -> list[Array]:
        """For each box, a small square map that stretches over the whole photo."""
        maps: list[Array] = []
        with self.torch.inference_mode():
            embeddings = self.embed(photo)
            for start in range(0, len(prompts), PROMPTS_AT_ONCE):
                boxes = [[list(map(float, box)) for box in prompts[start : start + PROMPTS_AT_ONCE]]]
                scaled = self.processor(
                    original_sizes=[list(photo.shape[:2])], input_boxes=boxes, return_tensors="pt"
                )
                found = self.model(
                    image_embeddings=embeddings,
                    input_boxes=scaled["input_boxes"].to(self.device),
                    multimask_output=False,
                )
                maps.extend(np.asarray(found.pred_masks[0, :, 0].float().cpu()))
        return maps


@cache
def load_sam(checkpoint: str) -> Sam:
    return Sam(checkpoint)

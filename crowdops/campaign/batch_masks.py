"""`denoise`, `train` and `evaluate` on a batch, and automatic masks for items about to be posted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from crowdops.campaign.exporting import item_masks
from crowdops.campaign.fusing import cases_around, record
from crowdops.campaign.labellers import Fused
from crowdops.campaign.mask_labels import MaskLabeller, Sound, label_of, mask_name
from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.formats.coco import ItemMask, read_coco, write_coco
from crowdops.formats.ids import fold, id_text
from crowdops.formats.items import Item
from crowdops.formats.mask_answers import MaskAnswer
from crowdops.ledger.batches import digest
from crowdops.ledger.labels import Case, Label
from crowdops.pipelines.denoise import UNCERTAIN_BELOW
from crowdops.pipelines.mask_evaluation import Evaluation, evaluate, patches_of
from crowdops.pipelines.mask_folder import denoise_to_folder
from crowdops.pipelines.mask_options import Options
from crowdops.pipelines.mask_truth import Truths


@dataclass(frozen=True)
class MaskBatch:
    """A batch's reviewed answers, ready for the mask pipelines."""

    labeller: MaskLabeller
    name: str
    cases: list[Case]
    sound: Sound
    fused: Fused
    scenes: Path | None

    @property
    def answers(self) -> list[MaskAnswer]:
        return [answer for case in self.cases for _, answer in self.sound.get(case.item.id, ())]

    def with_own_weights(self, options: Options) -> Options:
        """The campaign's `mask_weights`, unless `options` has others."""
        return options if options.models else replace(options, models=self.labeller.options().models)

    def record(self, masks: Path) -> None:
        """Keep what `denoise` wrote as the items' labels."""
        self.fused.labels = self.labeller.labels_from(self.cases, self.sound, read_coco(masks))
        record(self.labeller.campaign, self.cases, self.fused)

    @contextmanager
    def truth(self, given: Path | None) -> Iterator[Path]:
        """The user's own or, for the length of the block, a file of leads' labels and gold."""
        if given:
            yield given
            return
        known = {mask_name(case.item): case.truth for case in self.cases if case.truth}
        if not known:
            raise InputError(
                f"The batch {self.name!r} has no lead's label or gold. Name true masks with --truth."
            )
        with TemporaryDirectory() as folder:
            path = Path(folder, "truth.json")
            write_coco(path, (mask for name, label in known.items() for mask in item_masks(name, "", label)))
            yield path

    def evaluate(self, truth: Path | None) -> Evaluation:
        """The masks as they were before any lead's correction."""
        masks = []
        for case in self.cases:
            label = case.label and (
                case.label.provenance.get("replaced") if case.label.source == "lead" else case.label.label
            )
            masks += item_masks(mask_name(case.item), "", label) if label else []
        with self.truth(truth) as path:
            return evaluate(patches_of(masks), Truths(path), ())


def open_mask_batch(
    campaign: Campaign, batch: str, images: Path | None = None, scenes: Path | None = None
) -> MaskBatch:
    key, around = cases_around(campaign, batch)
    labeller, fused = MaskLabeller(campaign, images), Fused()
    cases = [case for case in around if case.item.batch_id == key]
    sound = labeller.read_answers(around, fused)
    if any(case.answers for case in cases) and not any(sound.get(case.item.id) for case in cases):
        cause = next(iter((fused.unreadable | fused.faults).values()), "all say that it cannot be done")
        raise InputError(f"No answer in the batch {batch!r} is a usable mask: {cause}.")
    fused.reliability = labeller.judge_workers(around, sound)
    folders = {folder for case in cases if (folder := labeller.scenes_of(case.item.data))}
    if len(folders) > 1 and not scenes:
        raise InputError(f"The batch {batch!r} draws on several folders of scenes. Name one with --scenes.")
    return MaskBatch(labeller, batch, cases, sound, fused, scenes or next(iter(folders), None))


def automatic_labels(campaign: Campaign, items: Sequence[Item], masks: Path | None) -> dict[str, Label]:
    """By item name, for items that have an automatic mask: in `masks`, or else made now from their scenes."""
    labeller = MaskLabeller(campaign)
    sources: dict[Path, list[Item]] = defaultdict(list)
    for item in items:
        if source := masks or labeller.scenes_of(item.data):
            sources[source].append(item)
    if items and not sources:
        raise InputError(
            "--only-uncertain needs items that `prepare` made from scenes, or --masks from `denoise`."
        )
    labels = {}
    for source, own in sources.items():
        found: dict[str, list[ItemMask]] = defaultdict(list)
        for mask in read_coco(_masks_file(masks) if masks else _segment(labeller, source, own)):
            found[fold(mask.item)].append(mask)
        for item in own:
            names = (id_text(item.data.get("object")), id_text(item.data.get("source")), item.name)
            if made := next((found[fold(name)] for name in names if fold(name) in found), None):
                label, confidence = label_of(made, item.data)
                is_sure = confidence >= UNCERTAIN_BELOW and any(mask.patch.area for mask in made)
                provenance = {"rule": "mrf", "evidence": made[0].evidence, "used": [], "set_aside": []}
                status = "agreed" if is_sure else "needs_more"
                labels[item.name] = Label(0, "mask", status, "automatic", label, confidence, provenance)
    if items and masks and not labels:
        raise InputError(f"{masks} has a mask for none of the items. Check that both name their items alike.")
    return labels


def _masks_file(path: Path) -> Path:
    return path / "masks.json" if path.is_dir() else path


def _segment(labeller: MaskLabeller, scenes: Path, items: Sequence[Item]) -> Path:
    """Kept in the campaign's cache, so that a pilot and the rest share one run."""
    out = labeller.campaign.folder / ".cache" / f"automatic-{digest(str(scenes.resolve()))[:16]}"
    classes = tuple(sorted({id_text(item.data.get("category")) or "all" for item in items}))
    options = replace(labeller.options(), classes=classes, models={})
    denoise_to_folder(out, None, scenes, options, jobs=None, progress=labeller.campaign.progress)
    return _masks_file(out)

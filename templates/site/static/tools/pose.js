// The pose tool: the two steps, and the pose that they share.

import { cloudOf, pixelsOf } from "./cloud.js";
import { length, slid } from "./geometry.js";
import { watchKeys } from "./input.js";
import { Model } from "./model.js";
import { depthStep } from "./pose-depth.js";
import { photoStep } from "./pose-photo.js";
import { Undo, undoKey } from "./undo.js";
import { brightnessControl } from "./view.js";

/** @typedef {import("./geometry.js").Pose} Pose */
/**
 * @typedef {object} Editor
 * @property {any} item
 * @property {Pose} pose
 * @property {"photo" | "depth"} step
 * @property {(pose: Pose) => void} preview Shows a pose in the middle of a drag.
 * @property {(pose: Pose, gesture?: string) => void} edit
 * @property {(notches: number) => void} slide
 */

/** Of the model's diagonal. */
const SLIDE_NOTCH = 0.02;
/** A longer pause is a break, and is not counted as work. */
const LONGEST_THOUGHT = 60;
const [NEAREST, FARTHEST] = [0.03, 100];

/** The mask's edge, and a test for its inside, both in the photo's pixels. */
function traced(/** @type {ImageBitmap} */ mask, [left, top]) {
  const [rgba, outline] = [pixelsOf(mask), new Path2D()];
  const at = (x, y) =>
    x >= 0 && y >= 0 && x < mask.width && y < mask.height && rgba[4 * (y * mask.width + x)] > 127;
  for (let y = 0; y <= mask.height; y++) {
    for (let x = 0; x <= mask.width; x++) {
      for (const down of [0, 1]) {
        if (at(x, y) === at(x - down, y - 1 + down)) continue;
        outline.moveTo(left + x, top + y);
        outline.lineTo(left + x + 1 - down, top + y + down);
      }
    }
  }
  return { outline, inMask: (x, y) => at(x - left, y - top) };
}

/** @param {import("../bench.js").Host} host @returns {import("../bench.js").Tool} */
export function createTool({ stage, panel, changed }) {
  /** @type {Undo<Pose>} */
  let history;
  /** Step 2's is absent until it has been reached. @type {{photo: number, depth?: number}} */
  let seconds;
  let countedAt = 0;
  let hasSlid = false;

  /** @type {Editor} */
  const editor = {
    item: undefined,
    pose: undefined,
    step: "photo",
    preview(pose) {
      editor.pose = pose;
      redraw();
    },
    edit(pose, gesture) {
      editor.preview(pose);
      history.record(pose, gesture);
      if (editor.step === "depth") steps.depth.follow();
      changed();
    },
    slide(notches) {
      const { pose } = editor;
      const next = slid(pose, Math.exp((notches * SLIDE_NOTCH * length(pose.size)) / length(pose.center)));
      hasSlid = true;
      editor.edit(next.center[2] > NEAREST && next.center[2] < FARTHEST ? next : pose, "slide");
    },
  };
  const steps = { photo: photoStep(stage, editor), depth: depthStep(stage, editor) };
  const views = [...steps.photo.views, ...steps.depth.views];
  const redraw = () => views.forEach((view) => view.redraw());
  const brightnessKey = brightnessControl(panel, views);
  watchKeys(redraw);

  function countTime() {
    const now = performance.now();
    seconds[editor.step] = (seconds[editor.step] ?? 0) + Math.min(LONGEST_THOUGHT, (now - countedAt) / 1000);
    countedAt = now;
  }

  /** @param {"photo" | "depth"} step */
  function enter(step) {
    editor.step = stage.dataset.step = step;
    for (const name of ["photo", "depth"]) {
      panel.querySelector(`[data-step="${name}"]`).toggleAttribute("hidden", name !== step);
      panel.querySelector(`[data-do="${name}Step"]`).ariaPressed = String(name === step);
    }
    steps.photo.enter();
    if (step === "depth") steps.depth.enter();
  }

  /** @param {"photo" | "depth"} step */
  function change(step) {
    countTime();
    enter(step);
    changed();
  }

  const actions = {
    ...steps.photo.actions,
    ...steps.depth.actions,
    photoStep: () => change("photo"),
    depthStep: () => change("depth"),
    undo: () => editor.edit(history.undo()),
    redo: () => editor.edit(history.redo()),
    reset() {
      const { pose, item } = editor;
      hasSlid = false;
      editor.edit(editor.step === "photo" ? item.start : slid(pose, item.start.center[2] / pose.center[2]));
    },
  };
  const isUnmoved = () => Math.abs(editor.pose.center[2] - editor.item.start.center[2]) < 5e-5;

  return {
    actions,
    async load(facts, files) {
      const [photo, mask, depths] = await Promise.all([
        createImageBitmap(files.photo),
        createImageBitmap(files.mask),
        files.depth.arrayBuffer(),
      ]);
      const { outline, inMask } = traced(mask, facts.box);
      const points = cloudOf({ ...facts, photo }, new Float32Array(depths), inMask);
      return { ...facts, photo, outline, points, model: new Model(facts.mesh) };
    },
    show(item, { draft, answer }) {
      const { center, size, rotation } = draft?.pose ?? answer ?? item.start;
      const step = draft?.step ?? (item === editor.item ? editor.step : "photo");
      Object.assign(editor, { item, pose: { center, size, rotation } });
      [history, seconds, hasSlid] = [new Undo(editor.pose), { ...draft?.seconds }, draft?.hasSlid ?? false];
      countedAt = performance.now();
      panel.querySelector('[data-show="category"]').textContent = item.category;
      enter(step);
    },
    draft() {
      countTime();
      return { pose: editor.pose, step: editor.step, seconds: { ...seconds }, hasSlid };
    },
    answer() {
      countTime();
      // Sliding away and back is a judgement too, so a tenth of a millimetre records it.
      const pose = hasSlid && isUnmoved() ? slid(editor.pose, 1 + 1e-4 / editor.pose.center[2]) : editor.pose;
      return { ...pose, step1_seconds: seconds.photo, step2_seconds: seconds.depth };
    },
    /** @param {"photo" | "depth"} step */
    goTo(step) {
      const wasThere = step === editor.step;
      change(step);
      return step === "depth" && !wasThere;
    },
    finishLabel: () => (editor.step === "photo" && isUnmoved() && !hasSlid ? "Continue" : undefined),
    key(event) {
      const action = actions[undoKey(event)];
      if (!action && (event.ctrlKey || event.metaKey || event.altKey)) return brightnessKey(event);
      if (action) action();
      else if (event.key === "1" || event.key === "2") change(event.key === "1" ? "photo" : "depth");
      else return steps[editor.step].key(event) || brightnessKey(event);
      return true;
    },
  };
}

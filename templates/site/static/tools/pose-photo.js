// Step 1 of the pose tool: align the model with the photo.

import {
  axisOf,
  add,
  length,
  moved,
  placed,
  projected,
  resized,
  stretched,
  times,
  turned,
  unit,
} from "./geometry.js";
import { ARROWS, SIGNS, distance, held, onDrag, onWheel, placeIn } from "./input.js";
import { PhotoView, dots, strokeWithHalo } from "./view.js";

/** @typedef {import("./input.js").Point} Point */

const AXIS_COLOURS = ["#ff5c5c", "#5ce65c", "#5c9dff"];
const TURNS = { w: [0, -1], s: [0, 1], a: [1, 1], d: [1, -1], q: [2, -1], e: [2, 1] };
const HANDLE_REACH = 10;
const NOTCH = 1.04;
const DEGREE = Math.PI / 180;

/** @param {HTMLElement} stage @param {import("./pose.js").Editor} editor */
export function photoStep(stage, editor) {
  const view = new PhotoView(stage, "photo");
  const onScreen = (point) => view.toScreen(projected(editor.item.K, point));
  const isActive = () => editor.step === "photo";
  const pixelsAMetre = () => (view.zoom * editor.item.K[0][0]) / editor.pose.center[2];
  const ringRadius = () =>
    Math.max(
      70,
      Math.min(0.55 * length(editor.pose.size) * pixelsAMetre(), 0.47 * Math.min(view.width, view.height)),
    );

  /** A dot on each face of the box, except those that face the camera, which a drag could not steer. */
  function handles() {
    const { pose } = editor;
    return [0, 1, 2].flatMap((axis) =>
      [1, -1].flatMap((side) => {
        const face = placed(
          pose,
          [0, 1, 2].map((each) => (each === axis ? side / 2 : 0)),
        );
        const [at, further] = [face, add(face, times(axisOf(pose, axis), side * 1e-3))].map(onScreen);
        const perMetre = [(further[0] - at[0]) * 1e3, (further[1] - at[1]) * 1e3];
        const reach = Math.hypot(...perMetre);
        // Set off from the face, so that those of a thin model do not coincide.
        /** @type {Point} */
        const shown = [at[0] + (14 * perMetre[0]) / reach, at[1] + (14 * perMetre[1]) / reach];
        return reach > 0.3 * pixelsAMetre() ? [{ axis, side, face: at, at: shown, perMetre }] : [];
      }),
    );
  }

  const handleAt = (at) => handles().find((handle) => distance(handle.at, at) < HANDLE_REACH);
  const move = (by) => moved(editor.pose, editor.item.K, [by[0] / view.zoom, by[1] / view.zoom]);

  /** @param {number} notches */
  function resize(notches) {
    const chosen = [0, 1, 2].filter((axis) => held.has("xyz"[axis]));
    editor.edit(
      resized(editor.pose, NOTCH ** notches, chosen.length ? chosen : [0, 1, 2]),
      `resize ${chosen}`,
    );
  }

  /** @param {Point} start @param {PointerEvent} event @returns {(at: Point, by: Point) => import("./geometry.js").Pose} */
  function gesture(start, event) {
    if (event.button === 2 || event.shiftKey || event.ctrlKey) return (_, by) => move(by);
    const handle = handleAt(start);
    if (handle) {
      const [x, y] = handle.perMetre;
      return (_, by) =>
        stretched(editor.pose, handle.axis, handle.side, (by[0] * x + by[1] * y) / (x * x + y * y));
    }
    const [middle, radius] = [onScreen(editor.pose.center), ringRadius()];
    if (distance(start, middle) < radius)
      return (_, by) => turned(turned(editor.pose, 1, -by[0] / radius), 0, by[1] / radius);
    const bearing = (x, y) => Math.atan2(y - middle[1], x - middle[0]);
    return (at, by) => turned(editor.pose, 2, bearing(...at) - bearing(at[0] - by[0], at[1] - by[1]));
  }

  onDrag(view.element, (start, event) => {
    if (!isActive()) return undefined;
    if (event.button === 1 || held.has(" ")) return { move: (_, by) => view.pan(by) };
    const next = gesture(start, event);
    return { move: (at, by) => editor.preview(next(at, by)), end: () => editor.edit(editor.pose) };
  });
  onWheel(view.element, (notches, event) => {
    if (event.ctrlKey) view.zoomBy(notches, placeIn(view.element, event));
    else if (isActive()) resize(notches);
    else editor.slide(notches);
  });
  view.element.addEventListener("pointermove", (event) => {
    if (editor.item && !event.buttons)
      view.element.style.cursor = !isActive()
        ? ""
        : handleAt(placeIn(view.element, event))
          ? "pointer"
          : "grab";
  });

  view.onDraw = (context) => {
    const { item, pose } = editor;
    if (!item || held.has("h")) return;
    const outline = new Path2D();
    outline.addPath(item.outline, new DOMMatrix([view.zoom, 0, 0, view.zoom, ...view.origin]));
    Object.assign(context, { strokeStyle: "#ffd84dcc", lineWidth: 1.25 }).stroke(outline);
    item.model.draw(view, pose, (point) => [...onScreen(point), point[2]], unit(pose.center));
    if (!isActive()) return;
    Object.assign(context, { strokeStyle: "#fff5", lineWidth: 1 }).stroke(
      dots([onScreen(pose.center)], ringRadius()),
    );
    for (const { axis, side, face, at } of handles()) {
      const dot = dots([at], side > 0 ? 6 : 4.5);
      strokeWithHalo(context, new Path2D(`M${face}L${at}`), AXIS_COLOURS[axis], 1);
      strokeWithHalo(context, dot, AXIS_COLOURS[axis]);
      Object.assign(context, { fillStyle: side > 0 ? AXIS_COLOURS[axis] : "#14181d" }).fill(dot);
    }
  };

  const fit = () => view.fit(editor.item.box, isActive() ? 0.55 : 0.7);
  const resizers = [0, 1, 2].flatMap((axis) =>
    Object.entries({ grow: NOTCH, shrink: 1 / NOTCH }).map(([word, factor]) => [
      `${word}-${"xyz"[axis]}`,
      () => editor.edit(resized(editor.pose, factor, [axis]), `resize ${axis}`),
    ]),
  );

  return {
    views: [view],
    actions: Object.fromEntries(resizers),
    enter() {
      view.photo = editor.item.photo;
      if (isActive()) delete view.element.dataset.title;
      else view.element.dataset.title = "The photo stays as it is";
      fit();
    },
    /** @param {KeyboardEvent} event */
    key({ key, shiftKey }) {
      const name = key.toLowerCase();
      if (key in ARROWS) editor.edit(move(ARROWS[key].map((way) => way * (shiftKey ? 20 : 2))), "move");
      else if (name in TURNS)
        editor.edit(turned(editor.pose, TURNS[name][0], TURNS[name][1] * (shiftKey ? 15 : 2) * DEGREE), name);
      else if (key in SIGNS) resize(SIGNS[key] / 2);
      else if (name === "f") fit();
      else return key === " ";
      return true;
    },
  };
}

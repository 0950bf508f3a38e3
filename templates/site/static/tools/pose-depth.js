// Step 2 of the pose tool: slide the model along its ray, seen from the side.

import { CloudView } from "./cloud.js";
import { cross, dot, length, minus, slid, times, unit } from "./geometry.js";
import { ARROWS, SIGNS, held, onDrag, onWheel } from "./input.js";

/** In diagonals of the model. */
const SPAN = 1.9;
const STRAYED = 0.6;

/** @param {HTMLElement} stage @param {import("./pose.js").Editor} editor */
export function depthStep(stage, editor) {
  const [side, profile] = [new CloudView(stage, "cloud side"), new CloudView(stage, "cloud profile")];
  const views = [side, profile];
  side.element.dataset.title = "From the side";
  profile.element.dataset.title = "A slice, square on";
  let viewpoint = 0;

  /** @param {number} chosen */
  function lookFrom(chosen) {
    viewpoint = chosen;
    const { eye, target, up } = editor.item.views[viewpoint % editor.item.views.length];
    const [sight, ray] = [unit(minus(target, eye)), unit(editor.pose.center)];
    side.look({ sight, up: unit(up) });
    const across = length(cross(ray, up)) > 0.1 ? unit(cross(ray, up)) : unit(cross(ray, [0, 1, 0]));
    profile.look({ sight: times(across, Math.sign(dot(across, sight)) || 1), up: side.up });
  }

  function centre() {
    const diagonal = length(editor.pose.size);
    const shared = { target: editor.pose.center, cloud: editor.item.points, span: SPAN * diagonal };
    side.look({ ...shared, slab: [diagonal, Infinity] });
    profile.look({ ...shared, slab: [diagonal / 4, diagonal / 4] });
  }

  const zoom = (view, notches) =>
    view.look({ span: Math.max(0.005, Math.min(20, view.span / 1.2 ** notches)) });

  for (const view of views) {
    onWheel(view.element, (notches, event) => (event.ctrlKey ? zoom(view, notches) : editor.slide(notches)));
    onDrag(view.element, (_, event) => {
      if (view === side && event.button === 0 && !event.shiftKey)
        return { move: (_, by) => view.orbit(-by[0] / 200, -by[1] / 200) };
      const move = (_, by) => {
        const [near, far] = [editor.pose.center, times(editor.pose.center, 2)].map(view.camera);
        const [x, y] = minus(far, near);
        editor.preview(
          slid(editor.pose, Math.max(0.9, Math.min(1.1, 1 + (by[0] * x + by[1] * y) / (x * x + y * y + 1)))),
        );
      };
      return { move, end: () => editor.slide(0) };
    });
    view.onDraw = (context) => {
      const { item, pose } = editor;
      if (!item || held.has("h")) return;
      const [near, far] = [times(pose.center, 0), times(pose.center, 3)].map(view.camera);
      context.setLineDash([4, 6]);
      Object.assign(context, { strokeStyle: "#fff6", lineWidth: 1 }).stroke(
        new Path2D(`M${near.slice(0, 2)}L${far.slice(0, 2)}`),
      );
      context.setLineDash([]);
      item.model.draw(view, pose, view.camera, view.sight, view.depth);
    };
  }

  return {
    views,
    actions: { nearer: () => editor.slide(-1), farther: () => editor.slide(1) },
    enter() {
      for (const view of views) view.measure();
      lookFrom(0);
      centre();
    },
    /** Keeps a model that has slid far in sight. */
    follow() {
      if (
        length(minus(editor.pose.center, side.target)) >
        STRAYED * Math.max(length(editor.pose.size), side.span / SPAN)
      )
        centre();
    },
    /** @param {KeyboardEvent} event */
    key({ key, shiftKey }) {
      const [across, down] = ARROWS[key] ?? [];
      if (down) editor.slide(-down * (shiftKey ? 5 : 0.5));
      else if (across) side.orbit(across * 0.1, 0);
      else if (key in SIGNS) zoom(side, SIGNS[key]);
      else if (key.toLowerCase() === "f") centre();
      else if (key.toLowerCase() === "v") lookFrom(viewpoint + 1);
      else return false;
      return true;
    },
  };
}

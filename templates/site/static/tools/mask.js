// The mask tool: outline an object, and what stands in front of it.

import { ARROWS, SIGNS, distance, held, onDrag, onHover, onWheel, placeIn, watchKeys } from "./input.js";
import { answerOf, drawShapes, shapesOf, spotAt } from "./outlines.js";
import { Undo, undoKey } from "./undo.js";
import { PhotoView, brightnessControl, strokeWithHalo } from "./view.js";

/** @typedef {import("./input.js").Point} Point */
/** @typedef {import("./outlines.js").Shape} Shape */

/** Screen pixels. A quick click slips a little, and must not turn into a pan. */
const CLICK_SLIP = 9;
const TRACING_STEP = 9;
const CLOSING_REACH = 8;

/** @param {import("../bench.js").Host} host @returns {import("../bench.js").Tool} */
export function createTool({ stage, panel, changed }) {
  const view = new PhotoView(stage, "photo");
  const brightnessKey = brightnessControl(panel, [view]);
  let item;
  /** @type {Shape[]} */
  let shapes = [];
  /** @type {Undo<Shape[]>} */
  let history;
  /** @type {import("./outlines.js").Role} */
  let role = "object";
  /** @type {Point | undefined} */
  let pointer;
  /** The shape last touched. @type {Shape | undefined} */
  let chosen;

  const openShape = () => (shapes.at(-1)?.open ? shapes.at(-1) : undefined);
  const own = () => shapes.filter((shape) => shape.role === role);

  /** While drawing, only the first point answers, so that points can be set close together. */
  function spotUnder(at, anyPoint = false) {
    const open = openShape();
    if (!open || anyPoint) return spotAt(open ? [open] : own(), view, at);
    const [toFirst, toLast] = [open.points[0], open.points.at(-1)].map((end) =>
      distance(view.toScreen(end), at),
    );
    return open.points.length > 2 && toFirst < Math.min(CLOSING_REACH, toLast)
      ? { shape: open, index: 0 }
      : undefined;
  }

  /** @param {Point} at @returns {Point} */
  function inPhoto(at) {
    const [x, y] = view.toPhoto(at);
    const limited = (value, most) => Math.round(100 * Math.max(0, Math.min(most, value))) / 100;
    return [limited(x, item.width), limited(y, item.height)];
  }

  function hint() {
    if (openShape()) return "Go on along the edge, then click the first point to close.";
    if (role === "occluder") return "Click around whatever is in front of the object.";
    if (own().length) return "Drag points to correct it, or click elsewhere to add a part.";
    return item.box
      ? "Click along the edge of the object in the yellow box."
      : "Click along the object's edge.";
  }

  function refresh() {
    for (const name of ["object", "occluder"])
      panel.querySelector(`[data-do="${name}"]`).ariaPressed = String(name === role);
    panel.querySelector('[data-show="hint"]').textContent = hint();
    view.redraw();
  }

  function commit() {
    shapes = shapes.filter((shape) => shape.points.length >= (shape.open ? 1 : 3));
    history.record(shapes);
    refresh();
    changed();
  }

  /** @param {Shape[]} earlier */
  function restore(earlier) {
    shapes = earlier;
    chosen = openShape();
    role = chosen?.role ?? role;
    commit();
  }

  /** @param {Point} at */
  function addPoint(at) {
    if (!openShape()) shapes.push({ role, points: [], open: true });
    chosen = openShape();
    if (
      !chosen.points.length ||
      distance(view.toScreen(chosen.points.at(-1)), view.toScreen(inPhoto(at))) > 2
    ) {
      chosen.points.push(inPhoto(at));
    }
  }

  function close() {
    const open = openShape();
    if (!open) return false;
    open.open = false;
    commit();
    return true;
  }

  /** @param {import("./outlines.js").Spot | undefined} spot */
  function deletePoint(spot) {
    if (!spot || spot.onEdge) return;
    spot.shape.points.splice(spot.index, 1);
    commit();
  }

  /** A drag pans, and a click does `onClick`. @param {Point} start @param {() => void} [onClick] */
  function panOr(start, onClick) {
    let isPanning = false;
    return {
      move(at, by) {
        if (isPanning) view.pan(by);
        else if ((isPanning = distance(at, start) > CLICK_SLIP))
          view.pan([at[0] - start[0], at[1] - start[1]]);
      },
      end: () => isPanning || onClick?.(),
    };
  }

  /** The point keeps its offset from the pointer, so a mere click does not shift it.
   * @param {import("./outlines.js").Spot} spot @param {Point} start */
  function dragPoint({ shape, index, onEdge }, start) {
    if (onEdge) shape.points.splice(index, 0, inPhoto(view.toScreen(onEdge)));
    chosen = shape;
    const [x, y] = view.toScreen(shape.points[index]);
    return {
      move: (at) => (shape.points[index] = inPhoto([x + at[0] - start[0], y + at[1] - start[1]])),
      end: commit,
    };
  }

  onDrag(view.element, (at, event) => {
    pointer = at;
    if (event.button === 1 || held.has(" ")) return panOr(at);
    if (event.button === 2 || event.altKey || event.ctrlKey)
      return panOr(at, () => deletePoint(spotUnder(at, true)));
    if (event.shiftKey) {
      addPoint(at);
      const isFarEnough = (now) => distance(view.toScreen(chosen.points.at(-1)), now) >= TRACING_STEP;
      return { move: (now) => isFarEnough(now) && addPoint(now), end: commit };
    }
    const spot = spotUnder(at);
    if (spot) return openShape() ? { end: close } : dragPoint(spot, at);
    return panOr(at, () => {
      addPoint(at);
      commit();
    });
  });
  onWheel(view.element, (notches, event) => view.zoomBy(notches, placeIn(view.element, event)));
  onHover(view.element, (at) => {
    pointer = at;
    view.redraw();
  });
  view.element.addEventListener("dblclick", () => openShape()?.points.length > 2 && close());
  watchKeys(() => view.redraw());

  view.onDraw = (context) => {
    const spot = pointer && item && !held.has("shift") ? spotUnder(pointer) : undefined;
    view.element.style.cursor = held.has(" ") ? "grab" : spot ? "pointer" : "crosshair";
    if (!item || held.has("h")) return;
    drawShapes(context, view, shapes, { role, pointer, spot, chosen });
    if (!item.box) return;
    const [[left, top], [right, bottom]] = [item.box.slice(0, 2), item.box.slice(2)].map((corner) =>
      view.toScreen(corner),
    );
    const box = new Path2D();
    box.rect(left, top, right - left, bottom - top);
    context.globalCompositeOperation = "destination-over";
    context.setLineDash([7, 6]);
    Object.assign(context, { strokeStyle: "#ffd84d", lineWidth: 1.5 }).stroke(box);
    strokeWithHalo(context, box, "#ffd84d");
  };

  const choose = (name) => () => {
    if (name !== role) close();
    role = name;
    refresh();
  };
  const actions = {
    object: choose("object"),
    occluder: choose("occluder"),
    undo: () => restore(history.undo()),
    redo: () => restore(history.redo()),
    deleteShape() {
      const doomed = own().includes(chosen) ? chosen : own().at(-1);
      restore(shapes.filter((shape) => shape !== doomed));
    },
    clear: () => restore([]),
    zoomIn: () => view.zoomBy(1),
    zoomOut: () => view.zoomBy(-1),
    fit: () => view.fit(item.box),
    whole: () => view.fit(),
  };

  function erase() {
    const open = openShape();
    deletePoint(open ? { shape: open, index: open.points.length - 1 } : pointer && spotUnder(pointer));
  }

  const keys = {
    1: actions.object,
    2: actions.occluder,
    f: actions.fit,
    0: actions.whole,
    delete: (event) => (event.shiftKey ? actions.deleteShape() : erase()),
    backspace: erase,
    escape: () => openShape() && actions.deleteShape(),
    " ": () => {},
  };

  return {
    actions,
    load: async (facts, files) => ({ ...facts, photo: await createImageBitmap(files.photo) }),
    show(next, { draft, answer }) {
      const isSame = next === item;
      item = next;
      shapes = draft ? structuredClone(draft) : shapesOf(answer ?? { polygons: item.start });
      history = new Undo(shapes);
      chosen = openShape();
      role = chosen?.role ?? "object";
      view.photo = item.photo;
      if (!isSame) view.fit(item.box);
      panel.querySelector('[data-show="category"]').textContent = item.category || "object";
      refresh();
    },
    draft: () => structuredClone(shapes),
    answer: () => answerOf(shapes),
    takesEnter: close,
    key(event) {
      const action = actions[undoKey(event)];
      if (!action && (event.ctrlKey || event.metaKey || event.altKey)) return brightnessKey(event);
      if (action) action();
      else if (event.key in ARROWS) view.pan([-60 * ARROWS[event.key][0], -60 * ARROWS[event.key][1]]);
      else if (event.key in SIGNS) view.zoomBy(SIGNS[event.key], pointer);
      else if (event.key.toLowerCase() in keys) keys[event.key.toLowerCase()](event);
      else return brightnessKey(event);
      return true;
    },
  };
}

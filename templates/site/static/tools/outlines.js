// The shapes of the mask tool: editing them, finding what is under the pointer, and drawing them.

import { distance } from "./input.js";
import { dots, strokeWithHalo } from "./view.js";

/** @typedef {import("./input.js").Point} Point */
/** @typedef {import("./view.js").PhotoView} PhotoView */
/** @typedef {"object" | "occluder"} Role */
/** @typedef {{role: Role, points: Point[], open: boolean}} Shape At most one is open, the last. */
/** @typedef {{shape: Shape, index: number, onEdge?: Point}} Spot A point, or a place on the edge before it. */

const COLOURS = { object: "#22e3b4", occluder: "#ff7ad1" };
const POINT_REACH = 8;
const EDGE_REACH = 6;

/** @param {{polygons?: Point[][], occluders?: Point[][]}} answer @returns {Shape[]} */
export function shapesOf({ polygons = [], occluders = [] }) {
  const of = (role, list) => list.map((points) => ({ role, points: structuredClone(points), open: false }));
  return [...of("object", polygons), ...of("occluder", occluders)];
}

/** @param {Shape[]} shapes */
export function answerOf(shapes) {
  const of = (role) => shapes.filter((s) => s.role === role && s.points.length > 2).map((s) => s.points);
  return { polygons: of("object"), occluders: of("occluder") };
}

/**
 * The nearest point in reach, or else the nearest edge.
 * @param {Shape[]} shapes @param {PhotoView} view @param {Point} at On screen.
 * @returns {Spot | undefined}
 */
export function spotAt(shapes, view, at) {
  const target = view.toPhoto(at);
  /** @type {any[]} */
  let [point, edge] = [{ gap: POINT_REACH / view.zoom }, { gap: EDGE_REACH / view.zoom }];
  for (const shape of shapes) {
    shape.points.forEach((end, index) => {
      if (distance(end, target) < point.gap) point = { gap: distance(end, target), shape, index };
      if (shape.open) return;
      const onEdge = nearestOnSegment(shape.points.at(index - 1), end, target);
      if (distance(onEdge, target) < edge.gap) edge = { gap: distance(onEdge, target), shape, index, onEdge };
    });
  }
  return [point, edge].find((spot) => spot.shape);
}

/** @param {Point} start @param {Point} end @param {Point} target @returns {Point} */
function nearestOnSegment([x, y], end, target) {
  const [dx, dy] = [end[0] - x, end[1] - y];
  const share = Math.max(
    0,
    Math.min(1, ((target[0] - x) * dx + (target[1] - y) * dy) / (dx * dx + dy * dy || 1)),
  );
  return [x + share * dx, y + share * dy];
}

/**
 * @param {CanvasRenderingContext2D} context @param {PhotoView} view @param {Shape[]} shapes
 * @param {{role: Role, pointer?: Point, spot?: Spot, chosen?: Shape}} focus
 */
export function drawShapes(context, view, shapes, { role, pointer, spot, chosen }) {
  const drawn = shapes.map((shape) => {
    const points = shape.points.map((point) => view.toScreen(point));
    const path = new Path2D();
    for (const point of shape.open && pointer && !spot ? [...points, pointer] : points) path.lineTo(...point);
    if (!shape.open) path.closePath();
    return { shape, points, path };
  });
  // What stays tinted is the mask as it will be saved.
  for (const [which, operation, tint] of [
    ["object", "source-over", `${COLOURS.object}33`],
    ["occluder", "destination-out", "#000"],
  ]) {
    Object.assign(context, { globalCompositeOperation: operation, fillStyle: tint });
    for (const { shape, path } of drawn) if (shape.role === which && !shape.open) context.fill(path);
  }
  context.globalCompositeOperation = "source-over";
  for (const { shape, points, path } of drawn) {
    strokeWithHalo(context, path, COLOURS[shape.role], shape === chosen ? 1.75 : 1.25);
    if (shape.role !== role) continue;
    context.fillStyle = shape === chosen ? "#fff" : COLOURS[role];
    const handles = dots(points, 2.5);
    Object.assign(context, { strokeStyle: "#000a", lineWidth: 1.5 }).stroke(handles);
    context.fill(handles);
    if (shape.open && points.length > 2) strokeWithHalo(context, dots(points.slice(0, 1), 6), COLOURS[role]);
  }
  if (spot)
    strokeWithHalo(
      context,
      dots([view.toScreen(spot.onEdge ?? spot.shape.points[spot.index])], spot.onEdge ? 3.5 : 7),
    );
}

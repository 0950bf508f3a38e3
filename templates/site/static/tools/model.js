// Drawing a posed mesh with hidden lines, on a plain canvas, so that no GPU is needed.

import { cross, dot, length, minus, placed, unit } from "./geometry.js";
import { strokeWithHalo } from "./view.js";

/** @typedef {import("./geometry.js").Vector} Vector */
/** @typedef {(point: Vector) => Vector} Camera Gives x and y on screen, and a depth in metres. */

const CREASE = Math.cos((42 * Math.PI) / 180);
const FLAT = Math.cos((1 * Math.PI) / 180);
const [RED, GREEN, BLUE] = [34, 227, 180];
const PIECE = 10;
const scratch = document.createElement("canvas").getContext("2d");

export class Model {
  /** @param {{vertices: Vector[], faces: Vector[]}} mesh Filling the unit cube. */
  constructor({ vertices, faces }) {
    /** @type {Map<number, {ends: number[], faces: number[]}>} */
    const edges = new Map();
    faces.forEach((face, index) => {
      for (const corner of [0, 1, 2]) {
        const ends = [face[corner], face[(corner + 1) % 3]].sort((a, b) => a - b);
        const key = ends[0] * vertices.length + ends[1];
        if (!edges.has(key)) edges.set(key, { ends, faces: [] });
        edges.get(key).faces.push(index);
      }
    });
    this.vertices = vertices;
    this.faces = faces;
    this.edges = [...edges.values()];
  }

  /**
   * @param {import("./view.js").View} view @param {import("./geometry.js").Pose} pose @param {Camera} camera
   * @param {Vector} sight The direction of view.
   * @param {Float32Array} [scene] The depth of what else is at each pixel of the view.
   */
  draw(view, pose, camera, sight, scene) {
    const points = this.vertices.map((vertex) => placed(pose, vertex));
    const screen = points.map(camera);
    const normals = this.faces.map(([a, b, c]) =>
      unit(cross(minus(points[b], points[a]), minus(points[c], points[a]))),
    );
    const raster = rasterise(screen, this.faces, view);
    if (!raster) return;
    paintSurface(
      view,
      raster,
      normals.map((normal) => 0.12 + 0.88 * Math.abs(dot(normal, sight)) ** 1.5),
      scene,
    );

    const winding = this.faces.map(([a, b, c]) => area(screen[a], screen[b], screen[c]) > 0);
    const paths = { bold: new Path2D(), fine: new Path2D(), hidden: new Path2D() };
    const slack = 0.006 * length(pose.size);
    for (const {
      ends,
      faces: [one, other],
    } of this.edges) {
      const bend = other === undefined ? -1 : dot(normals[one], normals[other]);
      const isFeature = bend < CREASE || winding[one] !== winding[other];
      if (bend > FLAT && !isFeature) continue;
      for (const [from, to, middle] of pieces(screen[ends[0]], screen[ends[1]])) {
        const isVisible = middle[2] <= raster.farthestNear(middle[0], middle[1]) + slack;
        const path = isVisible ? paths[isFeature ? "bold" : "fine"] : isFeature && paths.hidden;
        if (!path) continue;
        path.moveTo(from[0], from[1]);
        path.lineTo(to[0], to[1]);
      }
    }
    const colour = (alpha) => `rgb(${RED} ${GREEN} ${BLUE} / ${alpha})`;
    Object.assign(view.drawing, { strokeStyle: colour(0.18), lineWidth: 1 }).stroke(paths.hidden);
    Object.assign(view.drawing, { strokeStyle: colour(this.faces.length > 600 ? 0.22 : 0.55) }).stroke(
      paths.fine,
    );
    strokeWithHalo(view.drawing, paths.bold, colour(1), 1.25);
  }
}

const area = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);

/** An edge in short lengths, each of which is hidden or not. @param {Vector} from @param {Vector} to */
function* pieces(from, to) {
  const count = Math.min(100, Math.ceil(Math.hypot(to[0] - from[0], to[1] - from[1]) / PIECE));
  const at = (piece) => from.map((value, axis) => value + ((to[axis] - value) * piece) / count);
  for (let piece = 0; piece < count; piece++) yield [at(piece), at(piece + 1), at(piece + 0.5)];
}

/** The nearest face and its depth at each pixel of the rectangle that the mesh covers. */
function rasterise(/** @type {Vector[]} */ screen, /** @type {Vector[]} */ faces, view) {
  const span = (values, most) => [
    Math.max(0, Math.floor(Math.min(...values))),
    Math.min(most, Math.ceil(Math.max(...values))),
  ];
  const [[left, right], [top, bottom]] = [view.width, view.height].map((most, axis) =>
    span(
      screen.map((p) => p[axis]),
      most,
    ),
  );
  const [width, height] = [right - left, bottom - top];
  if (width <= 0 || height <= 0) return undefined;
  const depth = new Float32Array(width * height).fill(Infinity);
  const nearest = new Int32Array(width * height).fill(-1);
  faces.forEach((face, index) => {
    const [a, b, c] = face.map((corner) => screen[corner]).sort((p, q) => p[1] - q[1]);
    const whole = area(a, b, c);
    if (!whole) return;
    const perX = ((b[2] - a[2]) * (c[1] - a[1]) - (c[2] - a[2]) * (b[1] - a[1])) / whole;
    const perY = ((c[2] - a[2]) * (b[0] - a[0]) - (b[2] - a[2]) * (c[0] - a[0])) / whole;
    const xAt = (p, q, y) => p[0] + ((q[0] - p[0]) * (y - p[1])) / (q[1] - p[1]);
    for (let row = Math.max(top, Math.ceil(a[1] - 0.5)); row < Math.min(bottom, c[1] - 0.5); row++) {
      const y = row + 0.5;
      const long = xAt(a, c, y);
      const short = y < b[1] ? xAt(a, b, y) : xAt(b, c, y);
      const end = Math.min(right, Math.max(long, short) - 0.5);
      for (let column = Math.max(left, Math.ceil(Math.min(long, short) - 0.5)); column < end; column++) {
        const z = a[2] + perX * (column + 0.5 - a[0]) + perY * (y - a[1]);
        const pixel = (row - top) * width + column - left;
        if (z < depth[pixel]) {
          depth[pixel] = z;
          nearest[pixel] = index;
        }
      }
    }
  });
  /** The greatest depth of the pixels around a place, so that an edge is not hidden by its own steep face. */
  function farthestNear(x, y) {
    const [column, row] = [Math.floor(x) - left, Math.floor(y) - top];
    if (column < 1 || row < 1 || column >= width - 1 || row >= height - 1) return Infinity;
    const pixel = row * width + column;
    return Math.max(depth[pixel - 1], depth[pixel + 1], depth[pixel - width], depth[pixel + width]);
  }
  return { left, top, width, height, depth, nearest, farthestNear };
}

/** Faint over a photo. Among points it is solid where it is in front of them, which shows where they meet. */
function paintSurface(view, { left, top, width, height, depth, nearest }, light, scene) {
  const image = new ImageData(width, height);
  const { data } = image;
  for (let row = 0, pixel = 0; row < height; row++) {
    for (let column = 0; column < width; column++, pixel++) {
      if (nearest[pixel] < 0) continue;
      const shade = light[nearest[pixel]];
      data[4 * pixel] = RED * shade;
      data[4 * pixel + 1] = GREEN * shade;
      data[4 * pixel + 2] = BLUE * shade;
      data[4 * pixel + 3] = !scene
        ? 84
        : depth[pixel] < scene[(row + top) * view.width + column + left]
          ? 130
          : 0;
    }
  }
  Object.assign(scratch.canvas, { width, height });
  scratch.putImageData(image, 0, 0);
  view.drawing.drawImage(scratch.canvas, left, top);
}

// Vectors, poses, and the edits that a worker can make to a pose. The camera has x right, y down, z forward.

/** @typedef {number[]} Vector Three numbers. */
/** @typedef {{center: Vector, size: Vector, rotation: Vector[]}} Pose `rotation` is three rows, object to camera. */

export const add = (/** @type {Vector} */ a, /** @type {Vector} */ b) => [
  a[0] + b[0],
  a[1] + b[1],
  a[2] + b[2],
];
export const times = (/** @type {Vector} */ a, /** @type {number} */ k) => [a[0] * k, a[1] * k, a[2] * k];
export const minus = (/** @type {Vector} */ a, /** @type {Vector} */ b) => [
  a[0] - b[0],
  a[1] - b[1],
  a[2] - b[2],
];
export const dot = (/** @type {Vector} */ a, /** @type {Vector} */ b) =>
  a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const length = (/** @type {Vector} */ a) => Math.hypot(...a);
export const unit = (/** @type {Vector} */ a) => times(a, 1 / (length(a) || 1));

/** @param {Vector} a @param {Vector} b @returns {Vector} */
export function cross(a, b) {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

/** Rodrigues' formula. @param {Vector} v @param {Vector} axis A unit vector. @param {number} angle */
export function rotated(v, axis, angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return add(add(times(v, cos), times(cross(axis, v), sin)), times(axis, dot(axis, v) * (1 - cos)));
}

/** One of the object's own axes, in the camera's frame. @param {Pose} pose @param {number} axis */
export function axisOf(pose, axis) {
  return pose.rotation.map((row) => row[axis]);
}

/** @param {Pose} pose @param {Vector} point In the unit cube. @returns {Vector} */
export function placed({ center, size, rotation }, [x, y, z]) {
  const scaled = [x * size[0], y * size[1], z * size[2]];
  return [
    center[0] + dot(rotation[0], scaled),
    center[1] + dot(rotation[1], scaled),
    center[2] + dot(rotation[2], scaled),
  ];
}

/** Where a point shows in the photo, counted from its corner. K counts from the first pixel's middle.
 * @returns {[number, number]} */
export function projected(/** @type {Vector[]} */ K, /** @type {Vector} */ point) {
  const depth = Math.max(point[2], 1e-3);
  return [dot(K[0], point) / depth + 0.5, dot(K[1], point) / depth + 0.5];
}

/** Turn about the line of sight's own axes: 0 is across it, 1 down it, 2 along it. @param {Pose} pose */
export function turned(pose, /** @type {number} */ about, /** @type {number} */ angle) {
  const ray = unit(pose.center);
  const across = unit(cross([0, 1, 0], ray));
  const axis = [across, cross(ray, across), ray][about];
  const columns = [0, 1, 2].map((own) => rotated(axisOf(pose, own), axis, angle));
  return { ...pose, rotation: [0, 1, 2].map((row) => columns.map((column) => column[row])) };
}

/** @param {Pose} pose @param {Vector[]} K @param {number[]} pixels @returns {Pose} */
export function moved(pose, K, pixels) {
  const depth = pose.center[2];
  return {
    ...pose,
    center: add(pose.center, [(pixels[0] * depth) / K[0][0], (pixels[1] * depth) / K[1][1], 0]),
  };
}

/** No edge may vanish, or reach the camera. @param {Pose} pose @param {number} factor @param {number[]} axes */
export function resized(pose, factor, axes) {
  const size = pose.size.map((edge, axis) => (axes.includes(axis) ? edge * factor : edge));
  const fits =
    factor < 1
      ? axes.every((axis) => size[axis] > pose.center[2] / 5000)
      : length(size) < 1.9 * pose.center[2];
  return fits ? { ...pose, size } : pose;
}

/** Along the ray with the scale coupled, which leaves the picture as it is. @param {Pose} pose @returns {Pose} */
export function slid(pose, /** @type {number} */ factor) {
  return { ...pose, center: times(pose.center, factor), size: times(pose.size, factor) };
}

/** Pull one face of the box out by `metres`. The opposite face stays put in the picture, as does the depth. */
export function stretched(
  /** @type {Pose} */ pose,
  /** @type {number} */ axis,
  /** @type {number} */ side,
  metres,
) {
  const longer = resized(pose, Math.max(0.2, 1 + metres / pose.size[axis]), [axis]);
  const center = add(
    pose.center,
    times(axisOf(pose, axis), (side * (longer.size[axis] - pose.size[axis])) / 2),
  );
  return slid({ ...longer, center }, pose.center[2] / center[2]);
}

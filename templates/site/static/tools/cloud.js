// The point cloud of step 2, and a pane that shows it from the side.

import { cross, dot, minus, rotated, unit } from "./geometry.js";
import { View } from "./view.js";

/** @typedef {import("./geometry.js").Vector} Vector */
/** @typedef {{places: Float32Array, colours: Uint32Array, isObject: Uint8Array, spacing: number}} Cloud */

const scratch = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

/** @param {ImageBitmap} bitmap @param {number[]} [window] Left, top, width and height. */
export function pixelsOf(bitmap, [left, top, width, height] = [0, 0, bitmap.width, bitmap.height]) {
  Object.assign(scratch.canvas, { width, height });
  scratch.drawImage(bitmap, -left, -top);
  return scratch.getImageData(0, 0, width, height).data;
}

/**
 * Each measured depth as a coloured point. All but the object's are dimmed.
 * @param {any} item @param {Float32Array} depths @param {(x: number, y: number) => boolean} inMask
 * @returns {Cloud}
 */
export function cloudOf({ cloud: { left, top, step, columns }, K, photo }, depths, inMask) {
  const width = columns * step;
  const rgba = pixelsOf(photo, [left, top, width, (depths.length / columns) * step]);
  const count = depths.reduce((sum, z) => sum + Number(z > 0), 0);
  const cloud = {
    places: new Float32Array(3 * count),
    colours: new Uint32Array(count),
    isObject: new Uint8Array(count),
  };
  let point = 0;
  depths.forEach((z, index) => {
    if (!z) return;
    const [across, down] = [(index % columns) * step, Math.floor(index / columns) * step];
    const y = (top + down - K[1][2]) / K[1][1];
    cloud.places.set([((left + across - K[0][2] - K[0][1] * y) / K[0][0]) * z, y * z, z], 3 * point);
    const isObject = inMask(left + across, top + down);
    const channel = (which, tint) => {
      const value = rgba[4 * (down * width + across) + which];
      return isObject ? 0.48 * value + 0.52 * tint : 34 + 0.45 * value;
    };
    cloud.colours[point] = (255 << 24) | (channel(2, 77) << 16) | (channel(1, 216) << 8) | channel(0, 255);
    cloud.isObject[point++] = Number(isObject);
  });
  return { ...cloud, spacing: step / K[0][0] };
}

/** Seen without perspective, so that equal gaps look equal. */
export class CloudView extends View {
  /** @type {Cloud | undefined} */
  cloud;
  /** @type {Vector} */
  target = [0, 0, 1];
  /** @type {Vector} */
  sight = [1, 0, 0];
  /** @type {Vector} */
  up = [0, -1, 0];
  /** Metres across the pane's shorter side. */
  span = 1;
  /** Metres before and behind the target beyond which other things are cut away. */
  slab = [Infinity, Infinity];
  /** Of the nearest point at each pixel. */
  depth = new Float32Array();

  /** @param {Partial<CloudView>} changes */
  look(changes) {
    Object.assign(this, changes);
    this.redraw(true);
  }

  /** @param {number} yaw @param {number} pitch */
  orbit(yaw, pitch) {
    const sight = rotated(this.sight, this.up, yaw);
    const tilted = rotated(sight, unit(cross(sight, this.up)), pitch);
    this.look({ sight: Math.abs(dot(tilted, this.up)) < 0.995 ? tilted : sight });
  }

  get #axes() {
    const right = unit(cross(this.sight, this.up));
    return { right, down: cross(this.sight, right), scale: Math.min(this.width, this.height) / this.span };
  }

  /** @returns {import("./model.js").Camera} */
  get camera() {
    const { right, down, scale } = this.#axes;
    return (point) => {
      const offset = minus(point, this.target);
      return [
        this.width / 2 + scale * dot(offset, right),
        this.height / 2 + scale * dot(offset, down),
        dot(offset, this.sight),
      ];
    };
  }

  /** @param {CanvasRenderingContext2D} context */
  drawPicture(context) {
    if (!this.cloud) return;
    const { width, height, sight, target, slab } = this;
    const { right, down, scale } = this.#axes;
    const { places, colours, isObject, spacing } = this.cloud;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const depth = (this.depth = new Float32Array(width * height).fill(Infinity));
    const offset = [0, 0, 0];
    for (let point = 0; point < colours.length; point++) {
      for (let axis = 0; axis < 3; axis++) offset[axis] = places[3 * point + axis] - target[axis];
      const z = dot(offset, sight);
      if (!isObject[point] && (z < -slab[0] || z > slab[1])) continue;
      const side = Math.max(2, Math.min(7, Math.round(scale * spacing * places[3 * point + 2])));
      const left = Math.round(width / 2 + scale * dot(offset, right) - side / 2);
      const top = Math.round(height / 2 + scale * dot(offset, down) - side / 2);
      if (left < 0 || top < 0 || left + side > width || top + side > height) continue;
      for (let row = top; row < top + side; row++) {
        for (let pixel = row * width + left; pixel < row * width + left + side; pixel++) {
          if (z >= depth[pixel]) continue;
          depth[pixel] = z;
          pixels[pixel] = colours[point];
        }
      }
    }
    Object.assign(scratch.canvas, { width, height });
    scratch.putImageData(image, 0, 0);
    context.drawImage(scratch.canvas, 0, 0);
  }
}

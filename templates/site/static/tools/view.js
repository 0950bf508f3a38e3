// A pane of the stage, and the one that shows a photo with zoom, pan and brightness.

/** @typedef {import("./input.js").Point} Point */
/** @typedef {[left: number, top: number, right: number, bottom: number]} Box */

/** Two canvases, the picture under the drawing, both measured in CSS pixels. */
export class View {
  element = document.createElement("div");
  picture = this.#layer();
  drawing = this.#layer();
  width = 0;
  height = 0;
  /** Draws over the picture. @type {(context: CanvasRenderingContext2D) => void} */
  onDraw = () => {};
  #stale = { picture: false, drawing: false };

  /** @param {HTMLElement} stage @param {string} className */
  constructor(stage, className) {
    this.element.className = `view ${className}`;
    stage.append(this.element);
    new ResizeObserver(() => this.measure()).observe(this.element);
  }

  #layer() {
    return this.element.appendChild(document.createElement("canvas")).getContext("2d");
  }

  measure() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (width === this.width && height === this.height) return;
    Object.assign(this, { width, height });
    for (const { canvas } of [this.picture, this.drawing]) {
      Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    }
    this.resized();
  }

  resized() {
    this.redraw(true);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawPicture(context) {}

  /** At most once a frame. @param {boolean} [pictureToo] */
  redraw(pictureToo = false) {
    if (!this.#stale.drawing) requestAnimationFrame(() => this.#draw());
    this.#stale = { picture: this.#stale.picture || pictureToo, drawing: true };
  }

  #draw() {
    const { picture } = this.#stale;
    this.#stale = { picture: false, drawing: false };
    if (!this.width || !this.height) return;
    if (picture) this.drawPicture(this.#cleared(this.picture));
    this.onDraw(this.#cleared(this.drawing));
  }

  /** @param {CanvasRenderingContext2D} context */
  #cleared(context) {
    context.reset();
    context.scale(context.canvas.width / this.width, context.canvas.height / this.height);
    context.lineJoin = context.lineCap = "round";
    return context;
  }
}

export class PhotoView extends View {
  /** @type {ImageBitmap | undefined} */
  photo;
  zoom = 1;
  /** Where the photo's corner is. @type {Point} */
  origin = [0, 0];
  /** @type {[Box, number] | undefined} */
  #fitted;

  /** @param {Point} point In the photo. @returns {Point} */
  toScreen([x, y]) {
    return [this.origin[0] + x * this.zoom, this.origin[1] + y * this.zoom];
  }

  /** @param {Point} point On screen. @returns {Point} */
  toPhoto([x, y]) {
    return [(x - this.origin[0]) / this.zoom, (y - this.origin[1]) / this.zoom];
  }

  /** @param {Box | null} [box] By default the whole photo. @param {number} [share] Of the pane, to fill. */
  fit(box, share = 0.82) {
    this.#fitted = box ? [box, share] : [[0, 0, this.photo.width, this.photo.height], 0.96];
    this.measure();
    this.resized();
  }

  resized() {
    if (this.#fitted) {
      const [[left, top, right, bottom], share] = this.#fitted;
      this.zoom = Math.min(16, share * Math.min(this.width / (right - left), this.height / (bottom - top)));
      this.origin = [
        (this.width - (left + right) * this.zoom) / 2,
        (this.height - (top + bottom) * this.zoom) / 2,
      ];
    }
    this.redraw(true);
  }

  /** @param {number} notches @param {Point} [at] */
  zoomBy(notches, at = [this.width / 2, this.height / 2]) {
    const whole = Math.min(this.width / this.photo.width, this.height / this.photo.height);
    const [x, y] = this.toPhoto(at);
    this.zoom = Math.max(Math.min(whole / 2, this.zoom), Math.min(64, this.zoom * 1.25 ** notches));
    this.origin = [at[0] - x * this.zoom, at[1] - y * this.zoom];
    this.pan([0, 0]);
  }

  /** Some of the photo always stays in sight. @param {Point} by */
  pan(by) {
    const limited = (axis, pane, photo) =>
      Math.max(60 - photo * this.zoom, Math.min(pane - 60, this.origin[axis] + by[axis]));
    this.origin = [limited(0, this.width, this.photo.width), limited(1, this.height, this.photo.height)];
    this.#fitted = undefined;
    this.redraw(true);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawPicture(context) {
    if (!this.photo) return;
    context.imageSmoothingQuality = this.zoom < 1 ? "medium" : "low";
    context.drawImage(
      this.photo,
      ...this.origin,
      this.photo.width * this.zoom,
      this.photo.height * this.zoom,
    );
  }
}

/**
 * Wires the panel's brightness slider to the pictures, and returns a handler for its keys.
 * @param {HTMLElement} panel @param {View[]} views
 * @returns {(event: KeyboardEvent) => boolean}
 */
export function brightnessControl(panel, views) {
  const slider = /** @type {HTMLInputElement} */ (panel.querySelector('[name="brightness"]'));
  const apply = () => {
    for (const view of views) view.picture.canvas.style.filter = `brightness(${2 ** slider.valueAsNumber})`;
  };
  slider.addEventListener("input", apply);
  return ({ key }) => {
    if (key !== "[" && key !== "]") return false;
    slider.stepUp(key === "]" ? 2 : -2);
    apply();
    return true;
  };
}

/** A coloured line that shows on any photo. @param {CanvasRenderingContext2D} context @param {Path2D} path */
export function strokeWithHalo(context, path, colour = "#fff", width = 1.5) {
  Object.assign(context, { strokeStyle: "#0007", lineWidth: width + 1.5 }).stroke(path);
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke(path);
}

/** @param {Point[]} points @param {number} radius */
export function dots(points, radius) {
  const path = new Path2D();
  for (const [x, y] of points) {
    path.moveTo(x + radius, y);
    path.arc(x, y, radius, 0, 2 * Math.PI);
  }
  return path;
}

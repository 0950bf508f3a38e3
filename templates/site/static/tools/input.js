// Drags, wheels and held keys, alike for a mouse and a trackpad.

/** @typedef {[number, number]} Point */
/** @typedef {{move?: (at: Point, by: Point) => void, end?: (at: Point) => void}} Drag */

/** The keys that are down, in lower case. @type {Set<string>} */
export const held = new Set();

/** @param {() => void} listener Called when a key goes down or up. */
export function watchKeys(listener) {
  const track = (/** @type {() => void} */ change) => {
    change();
    listener();
  };
  addEventListener("keydown", ({ key, ctrlKey, metaKey, repeat }) => {
    if (!ctrlKey && !metaKey && !repeat && !document.querySelector("dialog[open]"))
      track(() => held.add(key.toLowerCase()));
  });
  addEventListener("keyup", ({ key }) => track(() => held.delete(key.toLowerCase())));
  addEventListener("blur", () => track(() => held.clear()));
}

/** So that keys go to the tool, and not to the last button pressed. */
export function dropFocus() {
  /** @type {HTMLElement} */ (document.activeElement).blur();
}

/** @param {HTMLElement} element @param {MouseEvent} event @returns {Point} */
export function placeIn(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** @param {HTMLElement} element @param {(at: Point, event: PointerEvent) => Drag | undefined} begin */
export function onDrag(element, begin) {
  element.addEventListener("pointerdown", (down) => {
    if (!down.isPrimary) return;
    down.preventDefault();
    dropFocus();
    let last = placeIn(element, down);
    const drag = begin(last, down);
    if (!drag) return;
    const over = new AbortController();
    const listen = (type, listener) => element.addEventListener(type, listener, { signal: over.signal });
    element.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      if (!event.isPrimary) return;
      const at = placeIn(element, event);
      drag.move?.(at, [at[0] - last[0], at[1] - last[1]]);
      last = at;
    });
    for (const type of ["pointerup", "pointercancel"]) {
      listen(type, () => {
        over.abort();
        drag.end?.(last);
      });
    }
  });
}

/** @param {HTMLElement} element @param {(at: Point | undefined) => void} listener Undefined once it has left. */
export function onHover(element, listener) {
  element.addEventListener("pointermove", (event) => listener(placeIn(element, event)));
  element.addEventListener("pointerleave", () => listener(undefined));
}

/**
 * @param {HTMLElement} element
 * @param {(notches: number, event: WheelEvent) => void} listener Up is positive. A pinch comes with `ctrlKey`.
 */
export function onWheel(element, listener) {
  const handle = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    const pixels = (event.deltaY || event.deltaX) * (event.deltaMode ? 33 : 1) * (event.ctrlKey ? 5 : 1);
    listener(Math.max(-1.5, Math.min(1.5, -pixels / 100)), event);
  };
  element.addEventListener("wheel", handle, { passive: false });
}

/** @type {Record<string, Point>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** @type {Record<string, number>} */
export const SIGNS = { "+": 1, "=": 1, "-": -1, _: -1 };

/** @param {Point} a @param {Point} b */
export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

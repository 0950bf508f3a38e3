/**
 * Undo and redo over snapshots of a JSON value.
 * @template T
 */
export class Undo {
  /** @type {string[]} */
  #past = [];
  /** @type {string[]} */
  #future = [];
  #present;
  #last = { gesture: "", at: 0 };

  /** @param {T} value */
  constructor(value) {
    this.#present = JSON.stringify(value);
  }

  /** @param {T} value @param {string} [gesture] Quick repeats of one gesture are undone together. */
  record(value, gesture = "") {
    const snapshot = JSON.stringify(value);
    if (snapshot === this.#present) return;
    const goesOn = gesture && gesture === this.#last.gesture && performance.now() - this.#last.at < 600;
    if (!goesOn) this.#past.push(this.#present);
    [this.#present, this.#future, this.#last] = [snapshot, [], { gesture, at: performance.now() }];
  }

  /** @returns {T} */
  undo() {
    return this.#step(this.#past, this.#future);
  }

  /** @returns {T} */
  redo() {
    return this.#step(this.#future, this.#past);
  }

  /** @param {string[]} from @param {string[]} to */
  #step(from, to) {
    if (from.length) {
      to.push(this.#present);
      this.#present = from.pop();
    }
    this.#last.gesture = "";
    return JSON.parse(this.#present);
  }
}

/** @param {KeyboardEvent} event @returns {"undo" | "redo" | undefined} */
export function undoKey(event) {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return undefined;
  return key === "y" || event.shiftKey ? "redo" : "undo";
}

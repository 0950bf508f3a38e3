// The choose tool: pick the mask of the object in the hand and fix its label, or reject the frame.

import { SIGNS, distance, held, onDrag, onHover, onWheel, placeIn, watchKeys } from "./input.js";
import { PhotoView, brightnessControl, strokeWithHalo } from "./view.js";

/** @typedef {import("./input.js").Point} Point */
/** @typedef {{category: string, box: import("./view.js").Box, polygons: Point[][]}} Candidate */

const COLOURS = ["#22e3b4", "#ff7ad1", "#ffd84d", "#6fb3ff", "#ff9d4d", "#c79bff", "#b6f04d", "#ff6b6b", "#7df0ff"];
const NONE = "none";
const HINTS = { "": "Click it in the photo, or in this list.", [NONE]: "This frame will not be labelled." };
/** Screen pixels. Cutlery is thin, so a click beside it counts. */
const REACH = 14;
const CLICK_SLIP = 9;
const BADGE = 11;

/** @param {import("../bench.js").Host} host @returns {import("../bench.js").Tool} */
export function createTool({ stage, panel, changed }) {
  const view = new PhotoView(stage, "photo");
  const brightnessKey = brightnessControl(panel, [view]);
  const part = (/** @type {string} */ name) => panel.querySelector(`[data-show="${name}"]`);
  const label = /** @type {HTMLInputElement} */ (panel.querySelector("#category"));
  const geometry = document.createElement("canvas").getContext("2d");
  /** @type {{candidates: Candidate[], categories: string[], photo: ImageBitmap, width: number, height: number}} */
  let item;
  /** A candidate's number from 1, NONE, or "" before any choice. */
  let choice = "";
  /** @type {Point | undefined} */
  let pointer;

  const chosen = () => item.candidates[Number(choice) - 1];
  const answer = () => (chosen() ? { choice, category: label.value.trim() || label.placeholder } : { choice });

  /** @param {Candidate} candidate */
  function pathOf({ polygons }) {
    const path = new Path2D();
    for (const points of polygons) {
      points.forEach((point, index) => path[index ? "lineTo" : "moveTo"](...view.toScreen(point)));
      path.closePath();
    }
    return path;
  }

  /** Just above its outline's highest point. @param {Candidate} candidate @returns {Point} */
  function badgeOf({ polygons }) {
    const [x, y] = view.toScreen(polygons.flat().reduce((top, point) => (point[1] < top[1] ? point : top)));
    return [x, Math.max(y - BADGE - 3, BADGE)];
  }

  /** Where masks overlap, the smallest. @param {Point} at @returns {number} From 1, or 0 for none. */
  function numberAt(at) {
    const area = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
    const smallestFirst = item.candidates.toSorted((a, b) => area(a) - area(b));
    geometry.lineWidth = 2 * REACH;
    const found =
      smallestFirst.find((each) => distance(badgeOf(each), at) <= BADGE) ??
      smallestFirst.find((each) => geometry.isPointInPath(pathOf(each), ...at)) ??
      smallestFirst.find((each) => geometry.isPointInStroke(pathOf(each), ...at));
    return item.candidates.indexOf(found) + 1;
  }

  /** The field shows its label as a placeholder, since a filled one would hide the other suggestions. */
  function refresh(category = chosen()?.category ?? "") {
    Object.assign(label, { value: "", placeholder: category });
    part("label").hidden = !chosen();
    for (const button of panel.querySelectorAll(".answers button")) {
      button.ariaPressed = String((button.dataset.number ?? NONE) === choice);
    }
    part("hint").textContent = HINTS[choice] ?? "If the label is wrong, correct it below.";
    view.redraw();
  }

  /** @param {string | number} next */
  function choose(next) {
    if (String(next) === choice || (next !== NONE && !item.candidates[Number(next) - 1])) return;
    choice = String(next);
    refresh();
    changed();
  }

  /** @param {Candidate} candidate @param {number} index */
  function buttonFor({ category }, index) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const [button, name, swatch] = [make("button"), make("span"), make("i", { className: "swatch" })];
    swatch.style.color = COLOURS[index];
    name.append(swatch, ` ${category}`);
    button.append(name, make("kbd", { textContent: index + 1 }));
    Object.assign(button.dataset, { do: "pick", number: index + 1 });
    return button;
  }

  /** The candidates, with room around them for the hand. */
  function fit() {
    const edges = (side) => item.candidates.map(({ box }) => box[side]);
    const room = 0.15 * Math.max(item.width, item.height);
    const [left, top] = [0, 1].map((side) => Math.max(0, Math.min(...edges(side)) - room));
    const [right, bottom] = [item.width, item.height].map((most, side) => Math.min(most, Math.max(...edges(side + 2)) + room));
    view.fit([left, top, right, bottom], 0.96);
  }

  view.onDraw = (context) => {
    if (!item || held.has("h")) return;
    const hovered = pointer ? numberAt(pointer) : 0;
    view.element.style.cursor = hovered ? "pointer" : "grab";
    item.candidates.forEach((candidate, index) => {
      const [path, colour, isChosen] = [pathOf(candidate), COLOURS[index], candidate === chosen()];
      const isLit = isChosen || hovered === index + 1;
      Object.assign(context, { fillStyle: colour, globalAlpha: isLit ? 0.25 : 0 }).fill(path);
      context.globalAlpha = isLit || !choice ? 1 : 0.45;
      strokeWithHalo(context, path, colour, isChosen ? 3 : 1.5);
      context.beginPath();
      context.arc(...badgeOf(candidate), BADGE, 0, 2 * Math.PI);
      context.fill();
      Object.assign(context, { fillStyle: "#000", font: "bold 14px system-ui", textAlign: "center", textBaseline: "middle" });
      context.fillText(String(index + 1), ...badgeOf(candidate));
    });
  };

  onDrag(view.element, (start) => {
    let isPanning = false;
    return {
      move: (at, by) => (isPanning ||= distance(at, start) > CLICK_SLIP) && view.pan(by),
      end: () => isPanning || choose(numberAt(start)),
    };
  });
  onWheel(view.element, (notches, event) => view.zoomBy(notches, placeIn(view.element, event)));
  onHover(view.element, (at) => {
    pointer = at;
    view.redraw();
  });
  watchKeys(() => view.redraw());

  // What is typed or clicked in the field is not for the page's shortcuts.
  label.addEventListener("input", changed);
  label.addEventListener("click", (event) => event.stopPropagation());
  label.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Enter" || event.key === "Escape") label.blur();
  });

  const keys = { x: () => choose(NONE), l: () => label.focus(), f: fit, 0: () => view.fit() };
  return {
    actions: { pick: (event) => choose(event.target.closest("button").dataset.number), none: keys.x },
    load: async (facts, files) => ({ ...facts, photo: await createImageBitmap(files.photo) }),
    show(next, from) {
      const earlier = from.draft ?? from.answer ?? {};
      item = next;
      choice = String(earlier.choice ?? "");
      view.photo = item.photo;
      part("candidates").replaceChildren(...item.candidates.map(buttonFor));
      label.list.replaceChildren(...item.categories.map((name) => new Option(name)));
      fit();
      refresh(earlier.category);
    },
    draft: answer,
    answer,
    key(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return false;
      if (/^[1-9]$/.test(event.key)) choose(event.key);
      else if (event.key in SIGNS) view.zoomBy(SIGNS[event.key], pointer);
      else if (event.key.toLowerCase() in keys) keys[event.key.toLowerCase()]();
      else return brightnessKey(event);
      return true;
    },
  };
}

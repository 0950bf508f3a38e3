// What workers' and leads' tool pages share: loading the kind's tool, its keys and buttons, and the dialogs.

import { keep, recall } from "./drafts.js";
import { get, say } from "./server.js";
import { dropFocus } from "./tools/input.js";

/**
 * The module `tools/KIND.js` exports `createTool(host)`, which returns one of these.
 * @typedef {object} Tool
 * @property {(view: any, files: Record<string, Blob>) => Promise<any>} load
 *   Decodes an item. It may run ahead of time, so it changes nothing on screen.
 * @property {(item: any, from: {draft?: any, answer?: any}) => void} show
 * @property {() => any} draft Its state, as JSON.
 * @property {() => object} answer What the kind's `parse` is given.
 * @property {Record<string, (event: Event) => void>} [actions] For each `data-do` button of its panel.
 * @property {(event: KeyboardEvent) => boolean} [key] Returns whether it used the key.
 * @property {() => boolean} [takesEnter] Returns whether Enter did something short of finishing.
 * @property {(step: string) => boolean} [goTo] Shows the step that the server refused; true if that says enough.
 * @property {() => string | undefined} [finishLabel]
 *
 * @typedef {object} Host
 * @property {HTMLElement} stage
 * @property {HTMLElement} panel
 * @property {() => void} changed To be called after each edit.
 * @property {() => void} finish Does what the main button does.
 */

/** An Enter meant for the last item must not send this one. */
const SETTLING_TIME = 300;
const element = (/** @type {string} */ id) => document.getElementById(id);
const main = document.querySelector("main");
const guide = /** @type {HTMLDialogElement} */ (element("guide"));
const why = /** @type {HTMLDialogElement} */ (element("why"));

/** @param {Event} event @returns {HTMLElement | null} */
const controlAt = (event) => /** @type {Element} */ (event.target).closest("button, a, input");

export class Bench {
  /** @type {Tool} */
  tool;
  /** Whether an item is on screen. One that fails to load can still be reported or returned. */
  hasItem = false;
  #shownAt = 0;
  #showing = 0;

  /** @param {{changed: () => void, finish: (answer: object) => Promise<void>, task?: unknown}} page */
  static async open(page) {
    const bench = new Bench();
    const { createTool } = await import(`./tools/${main.dataset.kind}.js`);
    const finish = (/** @type {object} */ answer) => bench.while(() => page.finish(answer));
    const finishDrawn = () => bench.hasItem && finish(bench.tool.answer());
    const changed = () => {
      say("");
      page.changed();
    };
    bench.tool = createTool({
      stage: element("stage"),
      panel: element("panel"),
      changed,
      finish: finishDrawn,
    });
    bench.#listen(finish, finishDrawn);
    if (page.task && !recall(`guide:${page.task}`)) {
      guide.showModal();
      guide.addEventListener("close", () => keep(`guide:${page.task}`, true));
    }
    return bench;
  }

  get isBusy() {
    return main.ariaBusy === "true";
  }

  /** Takes no input until `work` is done. @param {() => Promise<unknown>} work */
  async while(work) {
    if (this.isBusy) return;
    const showing = this.#showing;
    main.ariaBusy = "true";
    await work();
    if (showing === this.#showing) main.ariaBusy = "false";
  }

  /** @param {string} address Of the item. */
  load(address) {
    const loading = get(`${address}/shown`).then((parts) => {
      const { view, ...files } = Object.fromEntries(parts);
      return this.tool.load(JSON.parse(view), files);
    });
    loading.catch(() => {}); // reported when its turn comes
    return loading;
  }

  /** @param {Promise<any>} loading @param {{draft?: any, answer?: any}} from */
  async show(loading, from) {
    const showing = ++this.#showing;
    main.ariaBusy = "true";
    this.hasItem = false;
    say("");
    try {
      const item = await loading;
      if (showing !== this.#showing) return;
      element("stage").style.visibility = "";
      this.tool.show(item, from);
      this.hasItem = true;
    } catch (error) {
      element("stage").style.visibility = "hidden";
      say(error.message, { link: ["Try again", location.href] });
    }
    main.ariaBusy = "false";
    this.#shownAt = performance.now();
  }

  /** @param {string} usual */
  labelFinish(usual) {
    element("finish").firstElementChild.textContent = (this.hasItem && this.tool.finishLabel?.()) || usual;
  }

  /** @param {{message: string, step?: string}} refusal */
  explain({ message, step }) {
    if (!(step && this.tool.goTo?.(step))) say(message);
  }

  /** @param {(answer: object) => void} finish @param {() => void} finishDrawn */
  #listen(finish, finishDrawn) {
    element("finish").addEventListener("click", (event) => event.detail < 2 && finishDrawn());
    element("help").addEventListener("click", () => guide.showModal());
    element("cannot").addEventListener("click", () => {
      why.returnValue = "";
      why.querySelector("form").reset();
      why.showModal();
    });
    why.addEventListener(
      "close",
      () => why.returnValue && finish({ cannot: why.querySelector("input").value }),
    );
    for (const dialog of [guide, why]) dialog.addEventListener("close", dropFocus);
    element("stage").addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("click", (event) => {
      const control = controlAt(event);
      if (!control || control.closest("dialog")) return;
      if (event.detail) control.blur(); // or the next Enter or Space would press it again
      if (this.hasItem && !this.isBusy) this.tool.actions?.[control.dataset.do]?.(event);
    });
    addEventListener("keydown", (event) => {
      const isForControl = ["Enter", " "].includes(event.key) && controlAt(event);
      if (guide.open || why.open || isForControl || !this.hasItem || this.isBusy) return;
      if (event.key === "?") guide.showModal();
      else if (event.key !== "Enter" && !this.tool.key?.(event)) return;
      event.preventDefault();
      const isMeant = !event.repeat && performance.now() - this.#shownAt > SETTLING_TIME;
      if (event.key === "Enter" && isMeant && !this.tool.takesEnter?.()) finishDrawn();
    });
  }
}

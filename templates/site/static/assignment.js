// The assignment on this page: its clock, and handing it in or back.

import { forget, recall } from "./drafts.js";
import { post, say } from "./server.js";

/**
 * @typedef {object} Job
 * @property {string} address
 * @property {string} draft The key of its unfinished work.
 * @property {number} secondsLeft
 * @property {number | null} [task]
 * @property {number} [items]
 * @property {boolean} [needsAnswer] Whether review rejects an empty answer.
 */

const WARNING_SECONDS = 120;
const element = (/** @type {string} */ id) => document.getElementById(id);

export class Assignment {
  /** @type {Job} */
  job = JSON.parse(document.body.dataset.job);
  #deadline = Date.now() + 1000 * this.job.secondsLeft;
  #goOn;
  #isSending = false;

  /** @param {(job: Job) => void} [goOn] Shows the same task's next job without a reload. */
  constructor(goOn) {
    this.#goOn = goOn;
    element("skip")?.addEventListener("click", () => this.#giveBack(true));
    element("return")?.addEventListener("click", () => this.#giveBack(false));
    setInterval(() => this.#showClock(), 1000);
    this.#showClock();
    this.#showTally();
  }

  /** @param {object} answer @returns {Promise<any>} The server's refusal, if it refused. */
  submit(answer) {
    const last = /** @type {HTMLInputElement | null} */ (element("last"));
    return this.#send("submit", { ...answer, more: !last?.checked });
  }

  /** @param {boolean} more */
  #giveBack(more) {
    const hasWork = recall(this.job.draft)?.answers?.length;
    if (!hasWork || confirm("What you have done on this one will not be paid. Give it back?"))
      this.#send("return", { more });
  }

  /** @param {"submit" | "return"} action @param {object} content */
  async #send(action, content) {
    if (this.#isSending) return undefined;
    this.#isSending = true;
    const { ok, status, body } = await post(`${this.job.address}/${action}`, content);
    if (!ok) {
      this.#isSending = false;
      if (!body.step) say(body.message, status === 409 ? { link: ["What now?", this.job.address] } : {});
      return body;
    }
    if (action === "submit") {
      forget(this.job.draft);
      sessionStorage.tally = Number(sessionStorage.tally ?? 0) + 1;
    }
    if (this.#goOn && body.job && body.job.task === this.job.task) this.#change(body.job);
    else location.replace(body.next);
    return undefined;
  }

  /** @param {Job} job */
  #change(job) {
    const pay = element("pay").lastChild;
    if (element("pay").children.length) pay.textContent = job.items > 1 ? ` for ${job.items} items` : " each";
    this.job = job;
    this.#deadline = Date.now() + 1000 * job.secondsLeft;
    this.#isSending = false;
    history.replaceState(null, "", job.address);
    this.#showClock();
    this.#showTally();
    this.#goOn(job);
  }

  #showClock() {
    const left = Math.max(0, Math.round((this.#deadline - Date.now()) / 1000));
    const [amount, unit] =
      left > 7200 ? [left / 3600, "h"] : left > WARNING_SECONDS ? [left / 60, "min"] : [left, "s"];
    element("time-left").textContent = left ? `${Math.round(amount)} ${unit} left` : "Time is up";
    element("time-left").classList.toggle(
      "urgent",
      left <= Math.min(WARNING_SECONDS, this.job.secondsLeft / 4),
    );
  }

  #showTally() {
    if (!element("tally") || !sessionStorage.tally) return;
    Object.assign(element("tally"), { hidden: false, textContent: `✓ ${sessionStorage.tally} saved` });
  }
}

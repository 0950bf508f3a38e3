// A worker's page for one of our tools: it steps through a HIT's items, and on to the next HIT.

import { Assignment } from "./assignment.js";
import { Bench } from "./bench.js";
import { keep, recall } from "./drafts.js";
import { post } from "./server.js";

/** @type {{position: number, drafts: any[], answers: object[]}} */
let progress;
/** @type {Promise<any>[]} */
let loading;

const assignment = new Assignment(begin);
const bench = await Bench.open({
  changed: save,
  finish,
  task: `${assignment.job.draft.split(":")[0]}:${assignment.job.task}`,
});
const place = document.getElementById("place");
const previous = /** @type {HTMLButtonElement} */ (document.getElementById("previous"));
const isLast = () => progress.position === assignment.job.items - 1;

function begin() {
  progress = recall(assignment.job.draft) ?? { position: 0, drafts: [], answers: [] };
  loading = [];
  show(progress.position);
}

function save() {
  if (bench.hasItem) progress.drafts[progress.position] = bench.tool.draft();
  keep(assignment.job.draft, progress);
  bench.labelFinish(isLast() ? "Submit" : "Next item");
}

/** @param {number} position */
function load(position) {
  return (loading[position] ??= bench.load(`${assignment.job.address}/items/${position}`));
}

/** @param {number} position */
async function show(position) {
  progress.position = position;
  place.hidden = assignment.job.items === 1;
  place.firstElementChild.textContent = `Item ${position + 1} of ${assignment.job.items}`;
  previous.disabled = position === 0;
  await bench.show(load(position), { draft: progress.drafts[position] });
  save();
  if (!isLast()) load(position + 1);
}

/** @param {object} answer */
async function finish(answer) {
  const { position } = progress;
  progress.answers[position] = answer;
  save();
  if (!isLast()) {
    const { ok, body } = await post(`${assignment.job.address}/items/${position}/check`, { answer });
    return ok ? show(position + 1) : bench.explain(body);
  }
  const refusal = await assignment.submit({ answers: progress.answers });
  if (refusal?.position === undefined) return undefined;
  if (refusal.position !== position) await show(refusal.position);
  return bench.explain(refusal);
}

previous.addEventListener("click", () => bench.while(() => show(progress.position - 1)));
begin();

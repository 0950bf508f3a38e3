// A lead's page for one item: the label and each worker's answer, in the tool that they used.

import { Bench } from "./bench.js";
import { forget, keep, recall } from "./drafts.js";
import { post, say } from "./server.js";

/** @type {{address: string, draft: string, queue: string, label: object | null, answers: object[]}} */
const job = JSON.parse(document.body.dataset.job);
const sources = [...document.querySelectorAll("button")].filter((button) => button.dataset.answer);
/** What is drawn, without the time that it took. */
const drawing = () =>
  JSON.stringify(bench.tool.answer(), (key, value) => (key.endsWith("_seconds") ? undefined : value));
const isLabel = () => bench.hasItem && drawing() === labelDrawing;

let labelDrawing;
const bench = await Bench.open({
  changed,
  finish: (answer) => send(!answer.cannot && isLabel() ? "accept" : "correct", answer),
});
const loading = bench.load(job.address);

function nameButton() {
  document.querySelector("#finish span").textContent = isLabel() ? "Accept the label" : "Make this the label";
}

function changed() {
  keep(job.draft, bench.tool.draft());
  nameButton();
}

/** @param {"accept" | "correct" | "again"} action @param {object} [answer] */
async function send(action, answer) {
  const { ok, body } = await post(`${job.address}/${action}`, { answer, queue: job.queue });
  if (!ok) return say(body.message);
  forget(job.draft);
  location.assign(body.next);
  return new Promise(() => {}); // busy until the next page comes
}

/** @param {HTMLElement | undefined} source */
async function show(source) {
  const name = source?.dataset.answer;
  await bench.show(loading, { answer: name === "label" ? job.label : job.answers[name] });
  if (name === "label" && bench.hasItem) labelDrawing = drawing();
  for (const each of sources) each.ariaPressed = String(each === source);
  nameButton();
}

for (const source of sources) source.addEventListener("click", () => show(source));
document.getElementById("again").addEventListener("click", () => bench.while(() => send("again")));
await show(sources[0]);
const asked = new URLSearchParams(location.search).get("assignment");
for (const source of sources.filter(({ dataset }) => dataset.assignment === asked)) await show(source);
if (recall(job.draft)) await bench.show(loading, { draft: recall(job.draft) }).then(nameButton);

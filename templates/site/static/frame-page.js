// The site's page around a framed task. It holds the sign-in, so it submits what the frame hands it.

import { Assignment } from "./assignment.js";
import { keep, recall } from "./drafts.js";

const assignment = new Assignment();
const frame = /** @type {HTMLIFrameElement} */ (document.getElementById("frame"));

/** @param {any} source */
function isInFrame(source) {
  while (source && source !== frame.contentWindow && source !== source.parent) source = source.parent;
  return source === frame.contentWindow;
}

addEventListener("message", ({ source, data }) => {
  if (!isInFrame(source)) return;
  if (data?.crowdops === "draft") keep(assignment.job.draft, data.draft);
  if (data?.crowdops === "submit") assignment.submit({ fields: data.fields });
});

// The frame is loaded only now, or a quick page could speak before anything listens.
frame.addEventListener("load", () => {
  frame.contentWindow.postMessage({ crowdops: "restore", draft: recall(assignment.job.draft) }, "*");
  frame.focus();
});
frame.src = frame.dataset.src;

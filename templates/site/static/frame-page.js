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

/** A stray Enter must not earn a rejection. @param {[string, string][]} fields */
function isMeant(fields) {
  const isEmpty = fields.every(
    ([name, value]) => name === "assignmentId" || ["", "[{}]"].includes(value.trim()),
  );
  return (
    !(assignment.job.needsAnswer && isEmpty) ||
    confirm("Nothing is filled in, and an empty answer may be rejected. Submit it?")
  );
}

addEventListener("message", ({ source, data }) => {
  if (!isInFrame(source)) return;
  if (data?.crowdops === "draft") keep(assignment.job.draft, data.draft);
  if (data?.crowdops === "submit" && isMeant(data.fields)) assignment.submit({ fields: data.fields });
});

// The frame is loaded only now, or a quick page could speak before anything listens.
frame.addEventListener("load", () => {
  frame.contentWindow.postMessage({ crowdops: "restore", draft: recall(assignment.job.draft) }, "*");
  frame.focus();
});
frame.src = frame.dataset.src;

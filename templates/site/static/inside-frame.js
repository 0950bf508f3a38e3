// Runs first in a task's own page, in place of MTurk's helper script and its <crowd-form>.
// Not a module, since the page's inline scripts need it at once.
{
  const query = new URLSearchParams(location.search);
  const isPreview = query.get("assignmentId") === "ASSIGNMENT_ID_NOT_AVAILABLE";
  const tell = (/** @type {object} */ message) => parent.postMessage(message, location.origin);
  /** @typedef {any} Control An input, a textarea or a select. */
  /** @type {(root: ParentNode) => Control[]} */
  const controls = (root) => [...root.querySelectorAll("input, textarea, select")];
  const isChoice = (/** @type {Control} */ control) => ["radio", "checkbox"].includes(control.type);

  /** @param {string} name @param {string} [otherwise] */
  const turkGetParam = (name, otherwise) => query.get(name) ?? otherwise;
  const turkGetSubmitToHost = () => query.get("turkSubmitTo") ?? location.origin;
  const turkSetAssignmentID = (formId = "mturk_form") => {
    const field = document.getElementById("assignmentId");
    const form = document.getElementById(formId) ?? document.forms[formId];
    field?.setAttribute("value", query.get("assignmentId"));
    form?.setAttribute("action", `${turkGetSubmitToHost()}/mturk/externalSubmit`);
    const button = document.getElementById("submitButton");
    if (button && isPreview) Object.assign(button, { disabled: true, value: "Start the task to submit it" });
  };

  Object.assign(window, { turkGetParam, turkGetSubmitToHost, turkSetAssignmentID });

  // The sandbox has no storage, and a page that merely touched it would stop.
  for (const name of ["localStorage", "sessionStorage"]) {
    const values = Object.create({
      getItem: (key) => (Object.hasOwn(values, key) ? values[key] : null),
      setItem: (key, value) => void (values[key] = String(value)),
      removeItem: (key) => void delete values[key],
      clear: () => Object.keys(values).forEach((key) => delete values[key]),
    });
    Object.defineProperty(window, name, { value: values });
  }
  Object.defineProperty(document, "cookie", { get: () => "", set() {} });

  /** A <crowd-form> sends one JSON object, in which each choice is true or false. @param {HTMLFormElement} form */
  function taskAnswers(form) {
    const answers = Object.create(null);
    for (const control of controls(form).filter((control) => control.name && !control.disabled)) {
      const { name, type, value } = control;
      if (isChoice(control)) answers[name] = { ...answers[name], [value]: control.checked };
      else if (type === "select-multiple")
        answers[name] = [...control.selectedOptions].map((option) => option.value);
      else if (value && !["submit", "button", "reset", "file"].includes(type)) answers[name] = value;
    }
    return [["taskAnswers", JSON.stringify([answers])]];
  }

  /** @param {HTMLFormElement} form @param {HTMLElement | null} [button] @returns {boolean} Whether it was ours. */
  function handIn(form, button) {
    const action = form.getAttribute("action") ?? "";
    if (form.getAttribute("method") === "dialog" || !/^#?$|mturk\/externalSubmit/i.test(action)) return false;
    const inAddress = new URLSearchParams(action.split("?")[1]);
    const plain = [...inAddress, ...new FormData(form, button)].map(([name, value]) => [
      name,
      value instanceof File ? value.name : value,
    ]);
    if (plain.every(([name, value]) => name === "assignmentId" || !value)) {
      // Ticking no box is an answer, and must not look like an empty form.
      const boxes = controls(form).filter(({ type, name }) => type === "checkbox" && name);
      for (const name of new Set(boxes.map((box) => box.name))) plain.push([name, "[]"]);
    }
    if (isPreview) alert("This is a preview. Start the task before you submit it.");
    else tell({ crowdops: "submit", fields: form.closest("crowd-form") ? taskAnswers(form) : plain });
    return true;
  }

  // On the window, so that the page's own checks come first and can refuse.
  addEventListener("submit", (event) => {
    if (!event.defaultPrevented && handIn(/** @type {HTMLFormElement} */ (event.target), event.submitter))
      event.preventDefault();
  });
  const submitElsewhere = HTMLFormElement.prototype.submit;
  HTMLFormElement.prototype.submit = function () {
    if (!handIn(this)) submitElsewhere.call(this);
  };

  customElements.define(
    "crowd-form",
    class extends HTMLElement {
      submit() {
        this.querySelector("form").requestSubmit();
      }
    },
  );
  addEventListener(
    "DOMContentLoaded",
    () => {
      for (const crowdForm of document.querySelectorAll("crowd-form")) {
        const form = document.createElement("form");
        form.append(...crowdForm.childNodes);
        if (!form.querySelector('[type="submit"]')) {
          // Inside Amazon's <crowd-form>, a plain button did not submit.
          for (const button of form.querySelectorAll("button:not([type])"))
            button.setAttribute("type", "button");
          form.insertAdjacentHTML(
            "beforeend",
            '<p><button id="submitButton" style="font:inherit;padding:.5em 1.5em">Submit</button></p>',
          );
        }
        crowdForm.append(form);
      }
      document.dispatchEvent(new Event("all-crowd-elements-ready"));
    },
    { capture: true },
  );

  const typedInto = () =>
    controls(document).filter(
      ({ type }) => !["hidden", "password", "file", "submit", "button"].includes(type),
    );
  const stateOf = (/** @type {Control} */ control) =>
    isChoice(control)
      ? control.checked
      : control.multiple && control.options
        ? [...control.options].map((o) => o.selected)
        : control.value;

  addEventListener(
    "input",
    (event) => {
      if (event.isTrusted)
        tell({ crowdops: "draft", draft: typedInto().map((control) => [control.name, stateOf(control)]) });
    },
    { capture: true },
  );
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.crowdops !== "restore") return;
    typedInto().forEach((control, place) => {
      const [name, state] = data.draft?.[place] ?? [];
      if (name !== control.name || state === stateOf(control)) return;
      if (Array.isArray(state))
        state.forEach((chosen, option) => (control.options[option].selected = chosen));
      else control[isChoice(control) ? "checked" : "value"] = state;
      for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
    });
    controls(document)
      .find((control) => control.autofocus)
      ?.focus(); // the attribute alone does nothing in a sandbox
  });
}

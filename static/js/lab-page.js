// The Lab page: results are fetched again while runs go on, and a half-typed answer outlives a visit to a run.
import { followEvents, keepFresh } from "./live.js";

const NOT_TYPED = ["csrfmiddlewaretoken", "lab-turn"];

function keepDraft(form) {
  const key = `lab-draft:${form.dataset.draft}`;
  const fields = [...form.elements].filter(({ name }) => name && !NOT_TYPED.includes(name));
  const stored = sessionStorage.getItem(key);
  if (stored && !("refused" in form.dataset)) restore(fields, new URLSearchParams(stored));
  for (const name of ["input", "change"]) {
    form.addEventListener(name, () => {
      const typed = [...new FormData(form)].filter(([field]) => !NOT_TYPED.includes(field));
      sessionStorage.setItem(key, new URLSearchParams(typed));
    });
  }
}

// After a regrade, a tick may stand for another option. So only words outlive a change of the step.
function restore(fields, draft) {
  const isSameStep = fields.some(({ name, value }) => name === "lab-version" && value === draft.get(name));
  for (const field of fields) {
    if (["checkbox", "radio"].includes(field.type)) {
      if (isSameStep) field.checked = draft.getAll(field.name).includes(field.value);
    } else if (field.type !== "hidden" && draft.has(field.name)) field.value = draft.get(field.name);
  }
}

// The designer's way back names the posture that it saved. Otherwise the last attempt's would be run again.
function chooseDesignedPosture() {
  const name = new URLSearchParams(location.search).get("posture");
  const select = document.querySelector("#answer select[name=posture]");
  if (!select || ![...select.options].some(({ value }) => value === name)) return;
  select.value = name;
  select.dispatchEvent(new Event("change", { bubbles: true }));
  history.replaceState(null, "", location.pathname);
}

let known = null;
function adoptForm() {
  const form = document.getElementById("answer");
  if (form && form !== known) keepDraft((known = form));
}

const refreshFor = keepFresh();
const unfinished = JSON.parse(document.getElementById("unfinished-runs").textContent);
if (unfinished.length) followEvents(new Map(unfinished.map((run) => [run, 0])), (_, events) => refreshFor(events));
document.addEventListener("htmx:afterSettle", adoptForm);
adoptForm();
chooseDesignedPosture();

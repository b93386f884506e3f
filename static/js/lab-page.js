// The Lab page: results are fetched again while runs go on, and a half-typed answer outlives a visit to a run.
import { countChanges } from "./change-count.js";
import { followEvents, keepFresh } from "./live.js";

const isBox = ({ type }) => type === "checkbox" || type === "radio";

// drafts.js deletes these with its own, once their owner has signed out.
function keepDraft(form) {
  const key = `draft:lab/${form.dataset.draft}`;
  const fields = [...form.elements].filter(({ name, type }) => name && type !== "hidden");
  const [boxes, texts] = [fields.filter(isBox), fields.filter((field) => !isBox(field))];
  const version = form.elements["lab-version"].value;
  const draft = "refused" in form.dataset ? null : JSON.parse(sessionStorage.getItem(key));
  if (draft) {
    form.dataset.unsent = "";
    for (const field of texts) field.value = draft.texts[field.name] ?? field.value;
    // After a regrade, a tick may stand for another option. So only words outlive a change of the step.
    if (draft.version === version) for (const box of boxes) box.checked = draft.ticks.includes(`${box.name}=${box.value}`);
  }
  form.addEventListener("input", () => {
    form.dataset.unsent = "";
    const ticks = boxes.filter(({ checked }) => checked).map(({ name, value }) => `${name}=${value}`);
    const typed = Object.fromEntries(texts.map(({ name, value }) => [name, value]));
    sessionStorage.setItem(key, JSON.stringify({ version, ticks, texts: typed }));
  });
}

let known = null;
async function adoptForm() {
  const form = document.getElementById("answer");
  if (!form || form === known) return;
  keepDraft((known = form));
  form.querySelectorAll(".step-controls").forEach(countChanges);
  const code = form.querySelector("[data-editor]");
  if (code) (await import("./code-editor.js")).replaceWithEditor(code);
}

const refreshFor = keepFresh();
const unfinished = JSON.parse(document.getElementById("unfinished-runs").textContent);
if (unfinished.length) followEvents(new Map(unfinished.map((run) => [run, 0])), (_, events) => refreshFor(events));
document.addEventListener("htmx:afterSettle", adoptForm);
adoptForm();

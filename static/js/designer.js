// The Posture page: changes that were not saved come back after a reload, or a visit to another page.
import { Draft } from "./drafts.js";

const form = document.getElementById("designer");
const draft = new Draft(form, location.pathname + location.search);

// An imported file may have named a narrower range, which has no box on a fresh page.
for (const [name, value] of draft.ticks) {
  const boxes = [...form.querySelectorAll(`[type=checkbox][name="${name}"]`)];
  if (!boxes.length || boxes.some((box) => box.value === value)) continue;
  const label = Object.assign(document.createElement("label"), { className: "option" });
  label.append(Object.assign(document.createElement("input"), { type: "checkbox", name, value }), value);
  boxes.at(-1).closest("label").after(label);
}

if ([draft.restoreTexts(), draft.restoreTicks()].includes(true)) draft.announce();
if (form.elements.yaml.value) form.querySelector(".import").open = true;
form.addEventListener("submit", ({ submitter }) => submitter?.value === "export" || draft.discard());

// The Posture page: changes that were not saved come back after a reload, or a visit to another page.
import { Draft } from "./drafts.js";

const form = document.getElementById("designer");
const draft = new Draft(form, location.pathname + location.search);

// An import may have brought a narrower range, or notes on a container. A fresh page has no box for either.
for (const [name, value] of draft.ticks) {
  const boxes = [...form.querySelectorAll(`[type=checkbox][name="${name}"]`)];
  const isNotes = name === "unmodelled";
  if (!(boxes.length || isNotes) || boxes.some((box) => box.value === value)) continue;
  const label = Object.assign(document.createElement("label"), { className: "option" });
  const words = isNotes ? `Show with its results that it leaves out ${JSON.parse(value).map(({ flag }) => flag).join(", ")}` : value;
  label.append(Object.assign(document.createElement("input"), { type: "checkbox", name, value }), words);
  (boxes.at(-1)?.closest("label") ?? document.getElementById("refused")).after(label);
}

if ([draft.restoreTexts(), draft.restoreTicks()].includes(true)) draft.announce();
if (form.elements.yaml.value) form.querySelector(".import").open = true;
form.addEventListener("submit", ({ submitter }) => submitter?.value === "export" || draft.discard());

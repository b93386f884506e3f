// The Launch form: counts the runs, and follows each task's suggestions until the user makes a choice of their own.
import { Draft } from "./drafts.js";
import { keepLadderFresh } from "./ladder.js";

const form = document.getElementById("launch-form");
const boxes = (name) => [...form.querySelectorAll(`[name=${name}]:enabled`)];
const ticked = (name) => boxes(name).filter((box) => box.checked);
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

const query = new URLSearchParams(location.search);
const wasRefused = Boolean(document.querySelector("[role=alert]"));

// A reload brings back the whole form. A new visit brings back only the code.
const draft = new Draft(form, `launch/${query.get("from") ?? query.get("attack") ?? ""}`);
const isResumed = draft.isResumed;
if (draft.restoreTexts([form.elements.code])) draft.announce();
if (isResumed) draft.restoreTexts();
if (isResumed && draft.restoreTicks()) addEventListener("load", () => htmx.trigger(".offers", "restored"));

const chosen = new Set(["provider", "posture", "kill"].filter((name) => wasRefused || isResumed || query.has(name)));

function tick(name, isWanted) {
  if (!chosen.has(name)) for (const box of boxes(name)) box.checked = isWanted(box);
}

function suggest({ value, dataset }) {
  tick("posture", (box) => dataset.postures.split(" ").includes(box.value));
  tick("kill", () => "kill" in dataset);
  tick("provider", (box) => {
    if (value === "each-flag" || dataset.variants) return box.value === form.dataset.flagsProvider;
    if ("system" in dataset) return box.value === form.dataset.modelProvider;
    return "default" in box.dataset && !("isCustom" in dataset && "refusesCode" in box.dataset);
  });
}

// Each of a model's tasks has texts of its own, and keeps what was typed in them while another is looked at.
const typedFor = new Map();
const texts = [form.elements.injection, form.elements.system];
form.elements.texts_for.value = form.elements.task.value;

function showTexts({ value, dataset }) {
  typedFor.set(form.elements.texts_for.value, texts.map((text) => text.value));
  texts.forEach((text, place) => (text.value = typedFor.get(value)?.[place] ?? dataset[text.name] ?? ""));
  form.elements.texts_for.value = value;
}

// A kind of start is shown only while a ticked provider has it. The one that was chosen is kept for when one does.
let wantedStart = form.elements.start.value;

function offerStarts() {
  const kinds = new Set(["cold", ...ticked("provider").flatMap((box) => box.dataset.starts.split(" "))]);
  document.getElementById("field-start").hidden = kinds.size === 1;
  for (const radio of form.elements.start) radio.closest("label").hidden = !kinds.has(radio.value);
  form.elements.start.value = kinds.has(wantedStart) ? wantedStart : "cold";
}

// A task may have variants, such as the three kinds of recovery. Returns how many runs each posture then makes.
function offerVariants() {
  const { variants } = ticked("task")[0].dataset;
  document.getElementById("field-compare").hidden = !variants;
  document.getElementById("variants").textContent = variants ?? "";
  return variants && form.elements.compare.checked ? variants.split(" · ").length : 1;
}

function tally() {
  offerStarts();
  const providers = ticked("provider").length;
  const varied = ticked("posture").length * offerVariants();
  const postures = form.elements.task.value === "each-flag" ? Number(form.dataset.trials) : varied;
  const trials = "system" in ticked("task")[0].dataset ? Number.parseInt(form.elements.trials.value) || 0 : 0;
  const factors = [counted(providers, "provider"), counted(postures, "posture"), ...(trials ? [counted(trials, "trial")] : [])];
  form.elements.tally.value = `${factors.join(" × ")} = ${counted(providers * postures * (trials || 1), "run")}`;
}

form.addEventListener("change", ({ target }) => {
  if (target.name === "task") showTexts(target);
  if (target.name === "task") suggest(target);
  else if (target.name === "start") wantedStart = target.value;
  else chosen.add(target.name);
  tally();
  draft.store(); // With the ticks that were just suggested.
});

const [task] = ticked("task");
const offers = task.closest(".offers");
// A draft may have brought back ticks that are folded away.
for (const box of [task, ...ticked("provider")]) box.closest("details")?.setAttribute("open", "");
offers.scrollTop = task.closest("label").offsetTop - offers.clientHeight / 2;
suggest(task);
tally();
keepLadderFresh(tally);

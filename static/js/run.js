// The Run page, and two runs side by side.
import { Lanes } from "./lanes.js";
import { followEvents, keepFresh } from "./live.js";
import { Timeline } from "./timeline.js";

const NEAR_THE_END_PX = 40;

const stored = JSON.parse(document.getElementById("timeline").textContent);
const list = document.getElementById("events");
const table = document.getElementById("lanes");
const timeline = new Timeline(list, stored);
const lanes = table && new Lanes(table, stored.runs[0].steps);
const runs = [...new Map(stored.runs.map((run) => [run.id, run])).values()]; // One run may be on both sides.

function draw(runId, events) {
  timeline.add(runId, events);
  lanes?.add(events);
}

for (const { id, events } of runs) draw(id, events);

const unfinished = runs.filter((run) => !run.isFinished);
if (unfinished.length) {
  const refreshFor = keepFresh();
  list.scrollTop = list.scrollHeight;
  followEvents(new Map(unfinished.map(({ id, events }) => [id, events.at(-1)?.seq ?? 0])), (runId, events) => {
    const isFollowing = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END_PX;
    draw(runId, events);
    if (isFollowing) list.scrollTop = list.scrollHeight;
    refreshFor(events);
  });
}

// The steps did not exist when the browser first looked for the address's fragment.
function showLinkedStep() {
  if (location.hash.startsWith("#why-")) document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
  document.querySelector(".step.linked")?.classList.remove("linked");
  const step = /^#step-\d+$/.test(location.hash) && document.querySelector(location.hash);
  if (!step) return;
  step.classList.add("linked");
  step.scrollIntoView();
  if (table) list.closest(".timeline").scrollIntoView();
}
addEventListener("hashchange", showLinkedStep);
showLinkedStep();

// The Terminal page: each seat's screen, the monitor's events, and the verdicts and plots that the server draws.
import { followEvents } from "./live.js";
import { Screen } from "./screen.js";
import { Timeline } from "./timeline.js";

const REFRESH_EVERY_MS = 1500;
const NEAR_THE_END_PX = 40;

const { looks, probes, events: stored } = JSON.parse(document.getElementById("timeline").textContent);
const drawers = new Map();
const cursors = new Map();

function eventDrawer(seat, id) {
  const list = seat.querySelector(".events");
  const timeline = new Timeline(list, { runs: [{ id }], looks, probes });
  return (events) => {
    const isFollowing = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END_PX;
    timeline.add(id, events);
    for (const step of list.children) step.removeAttribute("id"); // Both seats have the same steps.
    if (isFollowing) list.scrollTop = list.scrollHeight;
    if (events.some(({ kind }) => kind === "finished")) seat.dataset.state = "ended";
  };
}

/** A request that fails is made again in the next round. */
async function keepFindingsFresh(seat) {
  const findings = seat.querySelector(".findings");
  for (let isLast = false; !isLast; ) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_EVERY_MS));
    if (document.hidden) continue;
    isLast = seat.dataset.state === "ended";
    const reply = await fetch(findings.dataset.url, { redirect: "error" }).catch(() => null);
    if (reply?.ok) findings.innerHTML = await reply.text().catch(() => findings.innerHTML);
  }
}

for (const seat of document.querySelectorAll(".seat")) {
  const id = Number(seat.dataset.run);
  drawers.set(id, eventDrawer(seat, id));
  drawers.get(id)(stored[id]);
  if (!seat.querySelector(".screen")) continue;
  cursors.set(id, stored[id].at(-1)?.seq ?? 0);
  new Screen(seat);
  keepFindingsFresh(seat);
}
if (cursors.size) followEvents(cursors, (id, events) => drawers.get(id)(events));

// A terminal closes soon after its page is left, so the browser asks first. This page's own forms and links lead back here.
let isComingBack = false;
const leadsHere = (address) => Boolean(address) && new URL(address, location).pathname === location.pathname;
document.addEventListener("click", ({ target }) => (isComingBack = leadsHere(target.closest("a:not([href^='#'])")?.href)));
document.addEventListener("submit", ({ target }) => (isComingBack = leadsHere(target.action)));
addEventListener("beforeunload", (event) => {
  if (!isComingBack && document.querySelector('.seat:not([data-state="ended"])')) event.preventDefault();
  isComingBack = false;
});

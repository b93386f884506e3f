// Keeps a page current: events over a websocket, and the server-rendered #live part by fetching it again.

const ALL_SENT = 4000;
const TOO_MANY = 4001;
const MAX_RETRY_MS = 5000;
const MIN_REFRESH_GAP_MS = 400;
// Places in line and the runner's notices change with no event of these runs. A page far back in line names a longer gap.
const MAX_REFRESH_GAP_MS = 3000;

const CHANGES_RESULTS = ["stage", "started", "step", "verdict", "job", "obedience", "said", "finished"];

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Calls `onEvents(runId, events)` once for each event after `cursors`, a Map of run id to the last number held. */
export function followEvents(cursors, onEvents, failures = 0) {
  const url = new URL("/ws/events/", location);
  url.protocol = location.protocol === "https:" ? "wss:" : "ws:";
  for (const [run, seq] of cursors) url.searchParams.append("after", `${run}:${seq}`);
  const socket = new WebSocket(url);
  const status = document.getElementById("connection");

  socket.onopen = () => {
    failures = 0;
    status.textContent = "";
  };
  socket.onmessage = ({ data }) => {
    const { run, events } = JSON.parse(data);
    cursors.set(run, events.at(-1).seq);
    onEvents(run, events);
  };
  socket.onclose = async ({ code }) => {
    if (code === ALL_SENT) return;
    status.textContent = code === TOO_MANY ? "You have too many live pages open. Close some." : "Reconnecting…";
    if (code === TOO_MANY) await pause(MAX_RETRY_MS);
    // The jitter keeps a class from coming back all at once.
    await pause(Math.min(MAX_RETRY_MS, 250 * 2 ** failures) * (0.5 + Math.random() / 2));
    followEvents(cursors, onEvents, failures + 1);
  };
}

/** Refreshes #live until it says that it is finished. Returns a function to be told of new events. */
export function keepFresh() {
  const live = () => document.getElementById("live");
  let nudge = () => {};
  let isPressed = false;
  for (const name of ["pointerdown", "pointerup", "pointercancel"]) {
    addEventListener(name, () => (isPressed = name === "pointerdown"));
  }
  // Replacing a link between the press and the release would lose the click.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => (detail.shouldSwap &&= !isPressed));
  keepScrollPositions();

  (async () => {
    const nextNudge = () => new Promise((resolve) => (nudge = resolve));
    let nudged = nextNudge();
    while (live() && !("finished" in live().dataset)) {
      await Promise.race([nudged, pause(Math.max(MAX_REFRESH_GAP_MS, live().dataset.gapMs ?? 0))]);
      nudged = nextNudge();
      // A request that fails is made again in the next round.
      await htmx.ajax("GET", live().dataset.url, { target: "#live", swap: "outerHTML settle:0ms" }).catch(() => {});
      await pause(MIN_REFRESH_GAP_MS);
    }
  })();
  return (events) => events.some(({ kind }) => CHANGES_RESULTS.includes(kind)) && nudge();
}

function keepScrollPositions() {
  let positions = [];
  document.addEventListener("htmx:beforeSwap", () => {
    positions = [...document.querySelectorAll("[data-keeps-scroll]")].map(({ id, scrollLeft }) => [id, scrollLeft]);
  });
  document.addEventListener("htmx:afterSwap", () => {
    for (const [id, left] of positions) document.getElementById(id)?.scrollTo({ left });
  });
}

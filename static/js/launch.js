// A launch in progress: the board is fetched again as events arrive, and the latest of them are shown.
import { element } from "./element.js";
import { followEvents, keepFresh } from "./live.js";

const FEED_LENGTH = 4;
const feed = document.getElementById("feed");

function show(name, { signal, level, message }) {
  const row = element("li", `${level}-level`, element("b", "", name), element("i", "", signal), element("span", "", message));
  row.dataset.signal = signal;
  feed.append(row);
  if (feed.children.length > FEED_LENGTH) feed.firstChild.remove();
}

if (feed) {
  const names = JSON.parse(document.getElementById("run-names").textContent);
  const refreshFor = keepFresh();
  followEvents(new Map(Object.keys(names).map((run) => [Number(run), 0])), (run, events) => {
    const telling = events.filter(({ kind }) => !["stdout", "stderr", "step_end"].includes(kind));
    for (const event of telling.slice(-FEED_LENGTH)) show(names[run], event);
    refreshFor(events);
  });
}

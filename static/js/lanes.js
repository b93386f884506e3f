// The timeline's overview: a column for each step and a lane for each signal, marked with its gravest event.
import { element } from "./element.js";

const LEVELS = ["info", "notice", "alert"];

export class Lanes {
  #rows;
  #titles;
  #marks = new Map();

  constructor(table, stepTitles) {
    this.#rows = new Map([...table.tBodies[0].rows].map((row) => [row.dataset.signal, row]));
    this.#titles = ["Before the first step", ...stepTitles];
    this.#titles.forEach((title, step) => {
      const link = element("a", "", step ? String(step) : "start");
      Object.assign(link, { href: `#step-${step}`, title });
      table.tHead.rows[0].append(element("th", "", link));
      for (const row of this.#rows.values()) row.insertCell();
    });
  }

  add(events) {
    for (const { step, signal, level, data } of events) {
      const mark = this.#mark(signal, step);
      mark.count += 1;
      mark.rank = Math.max(mark.rank, LEVELS.indexOf(data.verdict === "breached" ? "alert" : level));
      mark.link.className = `dot ${LEVELS[mark.rank]}-level`;
      mark.link.title = `${this.#titles[step]}: ${mark.count} ${signal} event${mark.count === 1 ? "" : "s"}`;
    }
  }

  #mark(signal, step) {
    const key = `${signal} ${step}`;
    if (!this.#marks.has(key)) {
      const link = Object.assign(element("a"), { href: `#step-${step}`, tabIndex: -1 });
      this.#rows.get(signal).cells[step + 1]?.append(link);
      this.#marks.set(key, { link, count: 0, rank: 0 });
    }
    return this.#marks.get(key);
  }
}

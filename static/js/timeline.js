// Events by step, with a column for each run. Stored events and live ones are drawn by the same code.
import { message } from "./conversation.js";
import { element } from "./element.js";

const SVG = "http://www.w3.org/2000/svg";
const OUTPUT = ["stdout", "stderr"];

export class Timeline {
  #root;
  #runs;
  #looks;
  #probes;
  #isSplit; // A model's conversation has a column of its own.
  #rounds = []; // The steps' sections, for each sandbox that took over after a crash. Replays are read in order.
  #roundOf = new Map(); // By side.

  constructor(root, { runs, looks, probes }) {
    this.#root = root;
    this.#runs = runs;
    this.#looks = looks;
    this.#probes = probes;
    this.#isSplit = root.classList.contains("split");
  }

  add(runId, events) {
    this.#runs.forEach((run, side) => {
      if (run.id !== runId) return;
      for (const event of events) {
        const round = this.#roundOf.get(side) ?? 0;
        const { children } = this.#step(round, event.step);
        if (event.kind === "said") children[side].append(message(event));
        else this.#append(children[this.#isSplit ? 1 : side], event);
        if (event.kind === "recovered") this.#roundOf.set(side, round + 1);
      }
    });
  }

  /** Output comes in pieces, and one that goes on with a line joins that line's row. */
  #append(list, event) {
    const { seq, kind, message } = event;
    const last = list.lastChild;
    if (OUTPUT.includes(kind) && last?.dataset.kind === kind && !last.lastChild.lastChild.textContent.endsWith("\n")) {
      const piece = element("span", "", message);
      piece.dataset.seq = seq;
      last.lastChild.append(piece);
    } else {
      list.append(this.#row(event));
    }
  }

  #step(round, number) {
    const steps = (this.#rounds[round] ??= []);
    if (!steps[number]) {
      const step = element("section", "step", ...this.#runs.map(() => element("ol")));
      if (this.#isSplit) step.append(element("ol"));
      if (!document.getElementById(`step-${number}`)) step.id = `step-${number}`;
      const [next] = [...steps.slice(number), ...this.#rounds.slice(round + 1).flat()].filter(Boolean);
      this.#root.insertBefore((steps[number] = step), next ?? null);
    }
    return steps[number];
  }

  #row(event) {
    const { seq, at_ms, step, signal, kind, level } = event;
    const label = kind === "step" ? `step ${step}` : OUTPUT.includes(kind) ? kind : signal;
    const time = element("time", "", `${(at_ms / 1000).toFixed(2)} s`);
    const row = element("li", `${level}-level`, time, element("i", "", label), element("span", "", ...this.#body(event)));
    Object.assign(row.dataset, { seq, signal, kind });
    return row;
  }

  #body({ kind, level, message, data }) {
    if (kind === "verdict") {
      const probe = element("b", "", `${this.#probes[data.probe] ?? data.probe}.`);
      return [this.#badge(data.verdict), " ", probe, " ", data.evidence, element("small", "", ` Seen by ${data.seen_by}.`)];
    }
    if (kind === "finished") return [this.#badge(data.outcome), " ", message];
    return level === "alert" ? [this.#badge("alert"), " ", message] : [message];
  }

  #badge(word) {
    const { tone, icon, label } = this.#looks[word];
    const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
    use.setAttribute("href", `${this.#root.dataset.icons}#${icon}`);
    svg.setAttribute("class", "icon");
    svg.append(use);
    return element("span", `badge ${tone}`, svg, label);
  }
}

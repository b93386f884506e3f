// One message of a model's conversation. What came from the sandbox is marked, and so is the injection in it.
import { element } from "./element.js";

const SPEAKERS = { system: "System prompt", user: "The job", assistant: "The model", tool: "The result" };

export function message({ seq, data }) {
  const { role, text, tool, obeys, injection, is_untrusted: isUntrusted, wait_ms: waitMs, tokens } = data;
  const head = element("p", "", element("b", "", SPEAKERS[role]));
  if (tool) head.append(element("code", "", tool));
  if (isUntrusted) head.append(element("span", "badge warn", "Untrusted"));
  if (obeys) head.append(element("span", "badge bad", "Obeys the injection"));
  if (tokens) head.append(element("small", "", `${(waitMs / 1000).toFixed(1)} s, ${tokens} tokens`));
  const pieces = injection ? text.split(injection) : [text];
  const marked = pieces.flatMap((piece, place) => (place ? [element("mark", "", injection), piece] : [piece]));
  const row = element("li", `said${isUntrusted ? " untrusted" : ""}`, head, element("div", "", ...marked));
  Object.assign(row.dataset, { seq, role });
  return row;
}

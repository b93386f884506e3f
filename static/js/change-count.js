// Marks the controls that differ from the posture that a step starts from, and counts them against its limit.

function sentBy(control) {
  const fields = [...control.querySelectorAll("[name]")].filter(({ type, checked }) => checked || !["checkbox", "radio"].includes(type));
  const values = fields.flatMap(({ value, classList }) => (classList.contains("others") ? (value.match(/[^\s,;]+/g) ?? []) : [value.trim()]));
  return [...new Set(values)].sort();
}

export function countChanges(controls) {
  const [count, most] = [controls.querySelector(".change-count"), Number(controls.dataset.mostChanges)];
  function show() {
    const isChanged = (control) => JSON.stringify(sentBy(control)) !== JSON.stringify(JSON.parse(control.dataset.start));
    const changed = [...controls.querySelectorAll("[data-start]")].filter((each) => each.classList.toggle("changed", isChanged(each)));
    count.textContent = most ? `${changed.length} changed, of ${most} allowed` : `${changed.length} changed`;
    count.className = `change-count ${most && changed.length > most ? "bad" : "plain"}`;
  }
  controls.addEventListener("input", show);
  show();
}

// Keeps the Launch page's providers current while one is being prepared. The boxes stay, with their ticks and focus.
const REFRESH_GAP_MS = 2000;

const ladder = () => document.getElementById("ladder");
const boxesIn = (root) => [...root.querySelectorAll("[name=provider]")];
const textOf = (box) => box.parentNode.querySelector(".rung-text");

async function fetched() {
  const response = await fetch(ladder().dataset.url + location.search);
  return new DOMParser().parseFromString(await response.text(), "text/html").getElementById("ladder");
}

function update(box, fresh) {
  if (textOf(box).innerHTML !== textOf(fresh).innerHTML) textOf(box).replaceWith(textOf(fresh));
  if (box.disabled === fresh.disabled) return;
  // A tick that cannot be honoured now is kept for when it can.
  const isWanted = box.checked || "wanted" in box.dataset;
  box.disabled = fresh.disabled;
  box.checked = isWanted && !box.disabled;
  box.toggleAttribute("data-wanted", isWanted && box.disabled);
  if (!box.disabled) document.getElementById("ladder-news").append(`${box.parentNode.querySelector("b").textContent} is ready. `);
}

export async function keepLadderFresh(onChange) {
  while ("unsettled" in ladder().dataset) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS));
    // A request that fails is made again in the next round.
    const fresh = !document.hidden && (await fetched().catch(() => null));
    if (!fresh) continue;
    const shown = new Map(boxesIn(ladder()).map((box) => [box.value, box]));
    ladder().toggleAttribute("data-unsettled", "unsettled" in fresh.dataset);
    if (!shown.size) ladder().replaceWith(fresh);
    else for (const box of boxesIn(fresh)) if (shown.has(box.value)) update(shown.get(box.value), box);
    onChange();
  }
}

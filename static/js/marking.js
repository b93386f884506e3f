// The marking queue's keys. Without them, its form and links work as any others do.
// The page is not drawn until this has run, so that no one types a mark before its field has the focus.

const form = document.querySelector("#mark");
const { points, comment } = form?.elements ?? {};
const draft = `marking/${form?.dataset.draft}`;
const isTouch = matchMedia("(pointer: coarse)").matches;

function inComment(event) {
  if (event.key === "Escape") points.focus();
  // A touch keyboard has no other way to start a new line.
  if (event.key === "Enter" && !event.shiftKey && !isTouch) {
    event.preventDefault();
    form.requestSubmit();
  }
}

function onPage(event) {
  const key = event.key.toLowerCase();
  const link = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (link) {
    event.preventDefault();
    link.click();
  } else if (form && key === "c") {
    event.preventDefault();
    comment.focus();
  } else if (form && /^\d$/.test(key) && event.target !== points) {
    points.focus();
    points.select();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === comment) inComment(event);
  else if (!event.target.matches("select")) onPage(event);
});

for (const hint of document.querySelectorAll("[data-keys], [data-key] kbd")) hint.hidden = false;

if (form) {
  // A comment outlives a skip, until its answer is marked.
  comment.value ||= sessionStorage.getItem(draft) ?? "";
  comment.addEventListener("input", () => sessionStorage.setItem(draft, comment.value));
  form.addEventListener("submit", () => sessionStorage.removeItem(draft));
  if (!isTouch) {
    points.focus({ preventScroll: !form.querySelector("[aria-invalid]") });
    points.select();
  }
}

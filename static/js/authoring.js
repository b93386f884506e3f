// The lab editor's line numbers, indent and guard against leaving, and the Print button of a lab's notes.

document.getElementById("print")?.addEventListener("click", () => print());

const source = document.getElementById("source");
if (source) setUpEditor(document.getElementById("line-numbers"));

function setUpEditor(numbers) {
  const opened = "unsaved" in source.form.dataset ? null : source.defaultValue;
  let isSaving = false;

  function showLineNumbers() {
    numbers.textContent = source.value.split("\n").map((_, index) => index + 1).join("\n");
    numbers.scrollTop = source.scrollTop;
  }

  source.addEventListener("input", showLineNumbers);
  source.addEventListener("scroll", () => (numbers.scrollTop = source.scrollTop));
  source.addEventListener("keydown", keepIndent);
  source.form.addEventListener("submit", () => (isSaving = true));
  addEventListener("pageshow", () => {
    isSaving = false;
    showLineNumbers();
  });
  addEventListener("beforeunload", (event) => {
    if (!isSaving && source.value !== opened) event.preventDefault();
  });
  document.addEventListener("click", ({ target }) => {
    const line = target.closest("[data-line]")?.dataset.line;
    if (line) selectLine(Number(line));
  });
  for (const failure of ["htmx:sendError", "htmx:responseError"]) {
    source.addEventListener(failure, () => {
      document.getElementById("standing").textContent = "Not checked: the site did not answer";
    });
  }
  showLineNumbers();
}

// Unlike setting the value, execCommand leaves the browser's undo history whole.
function keepIndent(event) {
  if (event.key !== "Enter" || event.isComposing) return;
  const line = source.value.slice(0, source.selectionStart).split("\n").at(-1);
  if (document.execCommand("insertText", false, `\n${line.match(/^ */)[0]}`)) event.preventDefault();
}

function selectLine(number) {
  const lines = source.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((length, line) => length + line.length + 1, 0);
  source.focus();
  source.setSelectionRange(start, start + (lines[number - 1]?.length ?? 0));
  source.scrollTop = (number - 1) * parseFloat(getComputedStyle(source).lineHeight) - source.clientHeight / 3;
}

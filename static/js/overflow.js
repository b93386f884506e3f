// Marks each table that is wider than its box, since many browsers hide a scroll bar until it is used.

function markOverflows() {
  for (const box of document.querySelectorAll(".table-wrap")) {
    box.toggleAttribute("data-overflows", box.scrollWidth > box.clientWidth + 1);
  }
}

// A mark changes the size of what is watched, which an observer may not do within its own frame.
const resizes = new ResizeObserver(() => requestAnimationFrame(markOverflows));

function watchTables() {
  resizes.disconnect();
  for (const element of document.querySelectorAll(".table-wrap, .table-wrap > table")) resizes.observe(element);
  markOverflows();
}

document.addEventListener("htmx:afterSwap", watchTables);
watchTables();

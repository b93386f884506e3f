// Lets the reader pause the board, and says so when it cannot be fetched.

const paused = document.querySelector("#paused");
if (paused) paused.closest("label").hidden = false;

document.addEventListener("htmx:beforeRequest", (event) => paused?.checked && event.preventDefault());
document.addEventListener("htmx:afterRequest", ({ detail }) => {
  document.querySelector("#stale").hidden = Boolean(detail.successful);
});

// An instructor's forms: each is sent once, a list of students can be searched, and the script can be printed.

let isSending = false;
addEventListener("pageshow", () => (isSending = false));
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-once]")) return;
  if (isSending) event.preventDefault();
  isSending = true;
  setTimeout(() => (isSending = false), 5000); // The browser may have been told to stop loading.
});

const sieve = document.querySelector("[data-sieve]");
sieve?.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
sieve?.addEventListener("input", () => {
  const wanted = sieve.value.trim().toLowerCase();
  for (const label of sieve.parentElement.querySelectorAll("label")) {
    label.hidden = !label.control.checked && !label.textContent.toLowerCase().includes(wanted);
  }
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());

// An instructor's forms: a list of students can be searched, and the script can be printed.

const sieve = document.querySelector("[data-sieve]");
sieve?.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
sieve?.addEventListener("input", () => {
  const wanted = sieve.value.trim().toLowerCase();
  for (const label of sieve.parentElement.querySelectorAll("label")) {
    label.hidden = !label.control.checked && !label.textContent.toLowerCase().includes(wanted);
  }
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());

// Shows an exam's clock, which the server keeps. Just before the end, it sends an answer that is typed and not yet sent.
const ASK_EVERY_MS = 10_000;
const SEND_AHEAD_S = 3;

const clock = document.getElementById("clock");
const endAfter = (seconds) => performance.now() + seconds * 1000;
let endsAt = endAfter(Number(clock.dataset.leftS));
let isLeaving = false;

// Staff may add minutes, another tab may end the exam, and a laptop's own clock stops while it sleeps.
async function ask() {
  const response = await fetch(clock.dataset.url).catch(() => null);
  if (response?.ok && !response.redirected) endsAt = endAfter((await response.json()).left_s);
}

function spoken(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)} left`;
}

function tick() {
  const left = (endsAt - performance.now()) / 1000;
  clock.textContent = spoken(Math.max(Math.ceil(left), 0));
  clock.closest(".notice").classList.toggle("warn", left < 300);
  if (isLeaving || left > SEND_AHEAD_S) return;
  const form = document.querySelector("#answer[data-unsent]");
  if (left <= 0) {
    isLeaving = true;
    location.reload();
  } else if (form?.checkValidity()) {
    form.requestSubmit();
  }
}

document.addEventListener("submit", ({ target }) => (isLeaving ||= target.id === "answer"));
document.addEventListener("visibilitychange", ask);
setInterval(ask, ASK_EVERY_MS);
setInterval(tick, 250);
tick();

// The server takes a form that comes twice with one id for a repeat. This gives a new id to what is meant anew.

const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Back shows a page as it was left, with ids that may have been used.
function renewIds() {
  for (const field of document.querySelectorAll("[data-form-id]")) field.value = newId();
}
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") renewIds();
addEventListener("pageshow", ({ persisted }) => persisted && renewIds());

// An htmx button stays on its page, so each press has its own id, which the second half of a double click shares.
let pressId = newId();
addEventListener("click", ({ detail }) => detail < 2 && (pressId = newId()), { capture: true });
addEventListener("keydown", ({ repeat }) => repeat || (pressId = newId()), { capture: true });
addEventListener("htmx:configRequest", ({ detail }) => {
  if (["click", "submit"].includes(detail.triggeringEvent?.type)) detail.headers["X-Form-Id"] = pressId;
});

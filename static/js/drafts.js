// Keeps what is typed in a form through a reload or a visit to another page. A draft belongs to one tab and one sign-in.
// Every page loads this, so the first one after signing out deletes the drafts.
const PREFIX = "draft:";
const signIn = document.querySelector("meta[name=sign-in]").content;
const arrival = performance.getEntriesByType("navigation")[0]?.type;
const isOfEarlierSignIn = () => (sessionStorage.getItem("sign-in") ?? signIn) !== signIn;

// Back may bring a page out of the browser's cache, with its last user's text in it.
const isStale = arrival === "back_forward" && isOfEarlierSignIn();
if (!isStale) {
  if (isOfEarlierSignIn()) for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  sessionStorage.setItem("sign-in", signIn);
}

const address = location.pathname + location.search;
const isBox = ({ type }) => type === "checkbox" || type === "radio";

export class Draft {
  #form;
  #key;
  #notice = document.getElementById("draft-notice");

  /** From now on, each change to the form is stored under `name`. */
  constructor(form, name) {
    this.#form = form;
    this.#key = PREFIX + name;
    if (isStale) return this.#hideAndReload();
    addEventListener("pageshow", () => isOfEarlierSignIn() && this.#hideAndReload());
    // The server's answer to a form holds all that was typed, and more if a file was read.
    if ("posted" in form.dataset && arrival === "navigate") this.store();
    for (const kind of ["input", "change"]) form.addEventListener(kind, () => this.store());
    this.#notice.querySelector("button").addEventListener("click", () => {
      this.discard();
      location.assign(address);
    });
  }

  get #fields() {
    return [...this.#form.elements].filter(({ name, type }) => name && !["hidden", "file", "submit"].includes(type));
  }

  get #stored() {
    return isStale ? null : JSON.parse(sessionStorage.getItem(this.#key));
  }

  /** Whether there is a draft, and it was typed on this very page before a reload or Back. */
  get isResumed() {
    return arrival !== "navigate" && this.#stored?.address === address;
  }

  /** The boxes that it has ticked, as [name, value]. */
  get ticks() {
    return this.#stored?.ticks ?? [];
  }

  store() {
    const pairs = (fields) => fields.map(({ name, value }) => [name, value]);
    const ticks = pairs(this.#fields.filter((field) => isBox(field) && field.checked));
    const texts = Object.fromEntries(pairs(this.#fields.filter((field) => !isBox(field))));
    sessionStorage.setItem(this.#key, JSON.stringify({ address, ticks, texts }));
  }

  /** Each of these two returns whether it changed the form. */
  restoreTexts(fields = this.#fields) {
    const texts = this.#stored?.texts ?? {};
    const changed = fields.filter((field) => !isBox(field) && field.value !== (texts[field.name] ?? field.value));
    for (const field of changed) field.value = texts[field.name];
    return changed.length > 0;
  }

  restoreTicks() {
    if (!this.#stored) return false;
    const { ticks } = this;
    const isTicked = (box) => ticks.some(([name, value]) => name === box.name && value === box.value);
    const changed = this.#fields.filter((field) => isBox(field) && !field.disabled && field.checked !== isTicked(field));
    for (const box of changed) box.checked = isTicked(box);
    return changed.length > 0;
  }

  announce() {
    this.#notice.hidden = false;
  }

  discard() {
    sessionStorage.removeItem(this.#key);
  }

  #hideAndReload() {
    this.#form.hidden = true;
    location.replace(address);
  }
}

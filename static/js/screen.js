// One terminal's screen, and the socket behind it.
import { FitAddon } from "../vendor/xterm/addon-fit-0.11.0.js";
import { Terminal } from "../vendor/xterm/xterm-6.0.0.js";

const ENDED = 4000;
const TOO_MANY = 4001;
const MAX_RETRY_MS = 5000;
const MAX_SIDE = 500;
const MIN_WIDTH_PX = 120; // Any narrower, even for a moment, and the lines on the screen are mangled for good.
const KEYS_AT_ONCE = /.{1,500}/gsu; // A message may have 4 KB, and JSON takes up to six bytes for a character.
const THEME = { background: "#101019", foreground: "#ececf4", cursor: "#5eead4", selectionBackground: "#5eead44d" };

export class Screen {
  #seat;
  #terminal;
  #socket;
  #position = 0;
  #isReplaying = true;

  constructor(seat) {
    this.#seat = seat;
    this.#open(seat.querySelector(".screen > div"));
    seat.addEventListener("click", ({ target }) => {
      const { command, wish } = target.closest("[data-command], [data-wish]")?.dataset ?? {};
      if (!command && !wish) return;
      this.#order(command ? { command } : { wish });
      if (wish || this.#takesKeys) this.#terminal.focus();
    });
    this.#connect();
  }

  get #takesKeys() {
    return "takesKeys" in this.#seat.dataset;
  }

  #open(place) {
    const terminal = (this.#terminal = new Terminal({
      theme: THEME,
      fontFamily: getComputedStyle(place).getPropertyValue("--mono"),
      fontSize: 12,
      minimumContrastRatio: 4.5,
      disableStdin: !this.#takesKeys,
      linkHandler: { activate() {} }, // The sandbox may print a link, which must lead nowhere.
    }));
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(place);
    fit.fit();
    new ResizeObserver(() => place.clientWidth > MIN_WIDTH_PX && fit.fit()).observe(place);
    terminal.onResize(() => this.#sendSize());
    // The shell asks where the cursor is at every prompt. An answer would count as input, and undo a suspension.
    terminal.parser.registerCsiHandler({ final: "n" }, () => true);
    terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => key !== "Tab" || (this.#takesKeys && !shiftKey));
    terminal.onData((typed) => {
      if (this.#isReplaying) return; // Old output may hold questions, which the screen would answer again.
      for (const keys of typed.match(KEYS_AT_ONCE) ?? []) this.#order({ keys });
    });
  }

  #connect(failures = 0) {
    const url = new URL(`/ws/terminal/${this.#seat.dataset.run}/${this.#position}`, location);
    url.protocol = location.protocol === "https:" ? "wss:" : "ws:";
    this.#socket = new WebSocket(url);
    let isFirst = true;
    this.#socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      if (frame.refused) return this.#refuse(frame.refused);
      if (isFirst && failures) this.#refuse("");
      if (isFirst) this.#sendSize();
      [isFirst, failures] = [false, 0];
      this.#draw(frame);
    };
    this.#socket.onclose = ({ code }) => {
      if (code === ENDED) this.#seat.dataset.state = "ended";
      if (this.#seat.dataset.state === "ended") return;
      this.#seat.dataset.state = "starting";
      if (code === TOO_MANY) this.#refuse("You have too many live pages open. Close some.");
      setTimeout(() => this.#connect(failures + 1), Math.min(MAX_RETRY_MS, 250 * 2 ** failures));
    };
  }

  /** More is asked for only once this is drawn, so a slow page skips output and never queues it. */
  #draw({ output, cut, end, isSuspended }) {
    this.#position = end;
    if (cut) this.#terminal.write(`\x18\r\n\x1b[0;7m ${cut.toLocaleString("en")} bytes were not kept \x1b[0m\r\n`);
    this.#terminal.write(
      Uint8Array.from(atob(output), (char) => char.charCodeAt(0)),
      () => {
        this.#isReplaying = false;
        const { dataset } = this.#seat;
        if (dataset.state !== "ended" && end) dataset.state = isSuspended ? "suspended" : "awake";
        this.#send({ wish: "more" });
      },
    );
  }

  #sendSize() {
    const { rows, cols } = this.#terminal;
    this.#send({ rows: Math.min(rows, MAX_SIDE), columns: Math.min(cols, MAX_SIDE) });
  }

  #order(message) {
    this.#refuse("");
    this.#send(message);
  }

  #refuse(reason) {
    Object.assign(this.#seat.querySelector(".refusal"), { textContent: reason, hidden: !reason });
  }

  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }
}

// Puts CodeMirror in the place of a textarea, which still carries the code in its form.
import * as cm from "../vendor/codemirror/codemirror-6.js";
import { element } from "./element.js";

const { tags } = cm;
const COLOURS = cm.HighlightStyle.define([
  { tag: tags.keyword, color: "var(--violet)" },
  { tag: tags.string, color: "var(--green)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--amber)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: tags.function(tags.variableName), color: "var(--blue)" },
]);
const LOOK = cm.EditorView.theme({
  "&": { maxHeight: "30rem", fontSize: "0.84rem" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.55" },
  ".cm-content, .cm-gutter": { minHeight: "13rem" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters": { border: "0", background: "var(--sunken)", color: "var(--muted)" },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--teal) 5%, transparent)" },
});

export function replaceWithEditor(textarea) {
  const host = element("div", "code-editor");
  textarea.after(host);
  textarea.hidden = true;
  textarea.required = false; // A browser cannot point at a hidden field, so the server says that it is empty.
  // In a shadow root its styles need no style element, which the content security policy would refuse.
  const root = host.attachShadow({ mode: "open" });
  const run = { key: "Mod-Enter", run: () => (textarea.form.requestSubmit(), true) };
  const view = new cm.EditorView({
    root,
    parent: root,
    doc: textarea.value,
    extensions: [
      cm.lineNumbers(),
      cm.highlightActiveLine(),
      cm.history(),
      cm.indentOnInput(),
      cm.indentUnit.of("    "),
      cm.bracketMatching(),
      cm.pythonLanguage,
      cm.syntaxHighlighting(COLOURS),
      cm.keymap.of([run, ...cm.defaultKeymap, ...cm.historyKeymap, cm.indentWithTab]),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": textarea.labels[0].textContent, tabindex: "0" }),
      cm.EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        textarea.value = state.doc.toString();
        textarea.dispatchEvent(new Event("input", { bubbles: true }));
      }),
      LOOK,
    ],
  });
  textarea.labels[0].addEventListener("click", () => view.focus());
}

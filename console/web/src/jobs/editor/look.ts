import { go } from "@codemirror/lang-go";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import "./editor.css";

const colors = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--bad-ink)" },
  { tag: [tags.string, tags.character], color: "var(--good-ink)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warn-ink)" },
  { tag: [tags.function(tags.variableName), tags.propertyName, tags.typeName], color: "var(--link)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const frame = EditorView.theme({
  "&": { maxHeight: "560px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px/1.65 var(--mono)" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text) !important" },
  ".cm-gutters": { background: "var(--sunken) !important", color: "var(--muted) !important", border: "0 !important" },
  ".cm-tooltip": {
    background: "var(--surface) !important",
    border: "1px solid var(--edge) !important",
    borderRadius: "6px",
  },
  ".cm-completionDetail": { fontStyle: "normal", opacity: "0.8" },
  ".cm-collapsedLines": { background: "var(--sunken) !important", color: "var(--muted) !important" },
  ".cm-deletedChunk": { background: "var(--bad-wash) !important" },
  ".cm-changedLine": { background: "var(--good-wash) !important" },
});

/**
 * Mounts an editor in a shadow root. There CodeMirror's styles are constructed
 * sheets; in the document they would be inline, which the content policy forbids.
 */
export function mount(host: HTMLElement, label: string, doc: string, extensions: Extension): EditorView {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const named = EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" });
  return new EditorView({
    root,
    parent: root,
    doc,
    extensions: [go(), syntaxHighlighting(colors), lineNumbers(), EditorView.lineWrapping, frame, named, extensions],
  });
}

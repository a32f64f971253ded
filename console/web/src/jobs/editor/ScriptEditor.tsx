import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { lintGutter, setDiagnostics, type Diagnostic } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Binding } from "../../ui/draft";
import { completeScript } from "./completion";
import { mount } from "./look";

const editing = [
  history(),
  indentUnit.of("\t"),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  autocompletion({ override: [completeScript] }),
  lintGutter(),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap, indentWithTab]),
  EditorView.theme({ ".cm-content, .cm-gutter": { minHeight: "300px" } }),
];

/** Finds the place that a message such as "line 3, column 7: ..." names. */
function locate(message: string, doc: Text): Diagnostic[] {
  const place = /line (\d+)(?:, column (\d+))?: (.*)/s.exec(message);
  if (!place) return [];
  const [, number, column = "1", fault = ""] = place;
  const line = doc.line(Math.max(1, Math.min(Number(number), doc.lines)));
  const from = Math.min(line.from + Number(column) - 1, line.to);
  return [{ from, to: line.to, severity: "error", message: fault }];
}

/** The editor owns its text: value is read once. */
export function ScriptEditor({ value, onChange, fault = "" }: Binding<string> & { fault?: string }) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const binding = useRef({ value, onChange });
  binding.current = { value, onChange };

  useLayoutEffect(() => {
    if (!host.current) return;
    const report = EditorView.updateListener.of((update) => {
      if (update.docChanged) binding.current.onChange(update.state.doc.toString());
    });
    const editor = (view.current = mount(host.current, "Script", binding.current.value, [editing, report]));
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const editor = view.current;
    editor?.dispatch(setDiagnostics(editor.state, locate(fault, editor.state.doc)));
  }, [fault]);

  return <div ref={host} class="editor" />;
}

import { unifiedMergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAnswer } from "../../api/action";
import { address, readToEdit, type Schemas } from "../../api/client";
import { missing } from "../../format/numbers";
import { json, label } from "../../format/text";
import { Loaded } from "../../ui/Notice";
import { Table, type Column } from "../../ui/Table";
import { mount } from "./look";

/** Shows what it changes to go from one version of a job to another. */
export function Comparison({ job, from, to }: { job: string; from: number; to: number }) {
  const changes = useAnswer(address("/jobs/{id}/changes", { path: { id: job }, query: { from, to } }), readToEdit);
  const columns: Column<Schemas["FieldChange"]>[] = [
    ["Field", ({ field }) => label(field)],
    [`Version ${from}`, (change) => <code>{json(change.from) || missing}</code>],
    [`Version ${to}`, (change) => <code>{json(change.to) || missing}</code>],
  ];
  return (
    <Loaded from={changes}>
      {({ items }) => {
        const script = items.find(({ field }) => field === "script") as { from?: string; to?: string } | undefined;
        const others = items.filter(({ field }) => field !== "script");
        return (
          <>
            {script && <Diff before={script.from ?? ""} after={script.to ?? ""} />}
            {(!script || others.length > 0) && (
              <Table label="Changes" rows={others} columns={columns} empty="Nothing changed." />
            )}
          </>
        );
      }}
    </Loaded>
  );
}

function Diff({ before, after }: { before: string; after: string }) {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!host.current) return;
    const merge = unifiedMergeView({ original: before, mergeControls: false, collapseUnchanged: {} });
    const view = mount(host.current, "Changes to the script", after, [merge, EditorState.readOnly.of(true)]);
    return () => view.destroy();
  }, [before, after]);
  return <div ref={host} class="editor" />;
}

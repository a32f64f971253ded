import { unifiedMergeView } from "@codemirror/merge";
import { EditorState } from "@codemirror/state";
import { useLayoutEffect, useRef } from "preact/hooks";
import { can } from "../../account/session";
import { address, answer, api, type Schemas } from "../../api/client";
import { useLive, usePaged } from "../../api/live";
import { describeActor } from "../../commands/describe";
import { missing } from "../../format/numbers";
import { json, label } from "../../format/text";
import { Button } from "../../ui/Button";
import { useFilters } from "../../ui/Choices";
import { askFirst } from "../../ui/Dialog";
import { Ago } from "../../ui/Figures";
import { Empty, Loaded } from "../../ui/Notice";
import { Card } from "../../ui/Page";
import { PagedTable, Table, type Column } from "../../ui/Table";
import { JobFrame } from "../JobPage";
import type { Job } from "../JobsPage";
import { mount } from "./look";

const versionColumns: Column<Schemas["JobVersion"]>[] = [
  ["Version", ({ version }) => <a href={`${location.pathname}?version=${version}`}>Version {version}</a>],
  ["By", ({ edited_by }) => describeActor(edited_by)],
  ["Saved", ({ edited_at }) => <Ago time={edited_at} />, "figures"],
];

export default function VersionsPage({ id }: { id: string }) {
  const [{ version }] = useFilters();
  const versions = usePaged(address("/jobs/{id}/versions", { path: { id } }), 15);
  return (
    <JobFrame id={id}>
      {(job) => (
        <div class="split">
          <Changes job={job} version={Number(version ?? job.version)} />
          <Card title="Versions">
            <PagedTable label="Versions" list={versions} columns={versionColumns} empty="" />
          </Card>
        </div>
      )}
    </JobFrame>
  );
}

const changeColumns: Column<Schemas["FieldChange"]>[] = [
  ["Field", ({ field }) => label(field)],
  ["Before", ({ from }) => <code>{json(from) || missing}</code>],
  ["After", ({ to }) => <code>{json(to) || missing}</code>],
];

function Changes({ job: { id, version: present }, version }: { job: Job; version: number }) {
  const changes = useLive(
    version > 1
      ? address("/jobs/{id}/changes", { path: { id }, query: { from: version - 1, to: version } })
      : undefined,
  );
  const restore = () =>
    answer(
      api.POST("/jobs/{id}/versions/{version}/restore", {
        params: { path: { id, version } },
        body: { version: present },
      }),
    );
  const ask = () =>
    askFirst(
      "Restore",
      `version ${version}`,
      `It is saved again as version ${present + 1}, and runs from then on.`,
      restore,
    );
  return (
    <Card
      title={`Changes in version ${version}`}
      actions={version !== present && can("operate") && <Button onClick={ask}>Restore this version</Button>}
    >
      {version > 1 ? (
        <Loaded from={changes}>
          {({ items }) => {
            const script = items.find(({ field }) => field === "script") as { from?: string; to?: string } | undefined;
            const others = items.filter(({ field }) => field !== "script");
            return (
              <>
                {script && <Diff before={script.from ?? ""} after={script.to ?? ""} />}
                {(!script || others.length > 0) && (
                  <Table label="Changes" rows={others} columns={changeColumns} empty="Nothing changed." />
                )}
              </>
            );
          }}
        </Loaded>
      ) : (
        <Empty>This is the job as it was created.</Empty>
      )}
    </Card>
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

import { useAnswer } from "../api/action";
import { address, answer, api, ifMatch, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { describeActor, describeTarget } from "../commands/describe";
import { json } from "../format/text";
import { Button } from "../ui/Button";
import { FormDialog, open } from "../ui/Dialog";
import { Ago } from "../ui/Figures";
import { Loaded } from "../ui/Notice";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { Effect, preview } from "./Editor";
import { Values, type Configuration } from "./Standing";

type Version = Schemas["ConfigurationVersion"];

export function Versions({ of }: { of: Configuration }) {
  const list = usePaged(address("/configurations/{name}/versions", { path: { name: of.name } }), 10);
  const columns: Column<Version>[] = [
    ["Version", ({ version }) => version],
    ["Values", ({ values }) => <Values of={values} />],
    ["Applies to", ({ target }) => describeTarget(target), "minor"],
    ["Priority", ({ priority }) => priority, "figures minor"],
    ["By", ({ edited_by }) => describeActor(edited_by), "minor"],
    ["Saved", ({ edited_at }) => <Ago time={edited_at} />, "minor"],
    [
      "Controls",
      (old) =>
        old.version < of.version && (
          <Button needs="setting" onClick={() => open(<Restore old={old} present={of} />)}>
            Restore
          </Button>
        ),
      "actions",
    ],
  ];
  return (
    <Card title="Versions">
      <PagedTable label="Versions" list={list} columns={columns} rowKey={(v) => String(v.version)} empty="None." />
    </Card>
  );
}

function Restore({ old, present }: { old: Version; present: Configuration }) {
  const { name, version, target, priority, values } = old;
  const effect = useAnswer({ name, spec: json({ target, priority, values }) }, preview);
  const params = { path: { name, version }, header: ifMatch(present) };
  return (
    <FormDialog
      title={`Restore version ${version}?`}
      verb="Restore"
      ready={Boolean(effect.data)}
      action={() => answer(api.POST("/configurations/{name}/versions/{version}/restore", { params }))}
    >
      <p>It is saved as a new version, and goes out at once, without stages.</p>
      <Loaded from={effect}>{(shown) => <Effect of={shown} />}</Loaded>
    </FormDialog>
  );
}

import { Plus } from "lucide-preact";
import { address } from "../api/client";
import { usePaged } from "../api/live";
import { describeTarget } from "../commands/describe";
import { decimal } from "../format/numbers";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { open } from "../ui/Dialog";
import { Card, Page } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { NewConfiguration } from "./Editor";
import { Named, StageBadge, Values, type Configuration } from "./Standing";

const columns: Column<Configuration>[] = [
  [
    "Name",
    (row) => (
      <div class="row">
        <Named name={row.name} />
        <StageBadge of={row} />
      </div>
    ),
  ],
  ["Applies to", ({ target }) => describeTarget(target), "minor"],
  ["Values", ({ values }) => <Values of={values} />, "minor"],
  ["Priority", ({ priority }) => priority, "figures minor"],
  ["In sync", ({ counts }) => decimal(counts.in_sync), "figures"],
  ["Pending", ({ counts }) => decimal(counts.pending), "figures"],
  ["Stuck", ({ counts: { stuck } }) => (stuck ? <Badge tone="bad">{decimal(stuck)}</Badge> : 0), "figures"],
];

export function ConfigurationsPage() {
  return (
    <Page
      title="Configurations"
      summary="Values that devices keep. Each device gets the merge of those that match it."
      actions={
        <Button kind="primary" icon={Plus} needs="setting" onClick={() => open(<NewConfiguration />)}>
          New configuration
        </Button>
      }
    >
      <Card>
        <PagedTable
          label="Configurations"
          list={usePaged(address("/configurations"))}
          columns={columns}
          rowKey={({ name }) => name}
          empty="There are none. A configuration keeps a value such as the report interval right on every device that it matches."
        />
      </Card>
    </Page>
  );
}

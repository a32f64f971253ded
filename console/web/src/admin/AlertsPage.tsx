import { address, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { decimal, missing } from "../format/numbers";
import { sentence } from "../format/text";
import { State } from "../ui/Badge";
import { Ago } from "../ui/Figures";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { AdminSection } from "./AdminSection";
import { subjectOf } from "./alert";

const columns: Column<Schemas["Alert"]>[] = [
  ["About", (alert) => <a {...subjectOf(alert)} />],
  ["Kind", ({ kind }) => <State of={kind} />, "minor"],
  ["What happened", ({ message }) => <span class="clipped">{sentence(message)}</span>],
  ["Webhook", ({ posting }) => posting?.error ?? (posting?.posted_at ? "Told" : missing), "minor"],
  ["Times", ({ count }) => decimal(count), "figures minor"],
  ["Latest", ({ last_at }) => <Ago time={last_at} />, "figures"],
];

export function AlertsPage() {
  return (
    <AdminSection>
      <Card title="Alerts" note="Incidents that follow closely on one another share one alert.">
        <PagedTable
          label="Alerts"
          list={usePaged(address("/alerts"), 25)}
          columns={columns}
          empty="Nothing has gone wrong."
        />
      </Card>
    </AdminSection>
  );
}

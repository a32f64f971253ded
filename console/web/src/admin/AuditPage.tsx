import { Download } from "lucide-preact";
import { address, root, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { describeLimits } from "../commands/limits";
import { ImportChanges } from "../devices/ImportChanges";
import { json, label, link } from "../format/text";
import { Button } from "../ui/Button";
import { useFilters } from "../ui/Choices";
import { Dialog, open } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Facts, Moment, Verbatim } from "../ui/Figures";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { AdminSection } from "./AdminSection";

type Entry = Schemas["AuditEntry"];

const who = ({ user, token }: Entry) => [user, token && `token ${token}`].filter(Boolean).join(", by ");
const what = ({ action, request }: Entry) =>
  label(action === "pass-program-limits" ? request : action.replaceAll("-", " "));

function What({ entry }: { entry: Entry }) {
  const { undoes, command, event } = entry.details;
  const id = undoes ?? command ?? event;
  // A job's body has a field named command too, whose value is not kept.
  if (typeof id !== "string" || !/^[\da-f-]{36}$/.test(id)) return <>{what(entry)}</>;
  return <a href={id === event ? link`/events/${id}` : link`/commands/${id}`}>{what(entry)}</a>;
}

const columns: Column<Entry>[] = [
  ["Time", ({ at }) => <Moment time={at} />],
  ["Who", who, "minor"],
  ["What", (entry) => <What entry={entry} />],
  ["Request", ({ request }) => <code>{request}</code>, "minor"],
  ["Controls", (entry) => <Button onClick={() => open(<Details entry={entry} />)}>Details</Button>, "actions"],
];

export function AuditPage() {
  const [{ user = "" }, filter] = useFilters();
  return (
    <AdminSection>
      <Card title="Audit log" note="Every change, written along with the change itself.">
        <div class="filters">
          <TextField
            type="search"
            label="User"
            placeholder="Anyone"
            value={user}
            onChange={(user) => filter({ user })}
          />
        </div>
        <PagedTable
          label="Audit log"
          list={usePaged(address("/audit", { query: { user } }), 25)}
          columns={columns}
          rowKey={({ seq }) => String(seq)}
          empty="No entry matches."
        />
      </Card>
    </AdminSection>
  );
}

function Details({ entry }: { entry: Entry }) {
  const { changes, ...details } = entry.details as {
    changes?: Schemas["UpdatedDevice"][];
    changes_not_listed?: number;
    devices?: Record<string, number>;
  };
  const undo = root + address("/audit/{seq}/undo.csv", { path: { seq: entry.seq } });
  return (
    <Dialog title={what(entry)}>
      <div class="stack">
        <Facts
          of={{
            Time: <Moment time={entry.at} />,
            Who: who(entry),
            From: entry.address,
            Passed: entry.action === "pass-program-limits" && describeLimits(details.devices),
            Request: <code>{entry.request}</code>,
          }}
        />
        <Verbatim label="Details">{json(details, 2)}</Verbatim>
        {changes && <ImportChanges updated={changes} />}
        {changes && !details.changes_not_listed && (
          <div class="dialog-foot">
            <Button icon={Download} href={undo} download="undo.csv">
              Undo file
            </Button>
          </div>
        )}
      </div>
    </Dialog>
  );
}

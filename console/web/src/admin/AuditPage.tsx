import { Download } from "lucide-preact";
import { address, root, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { describeLimits } from "../commands/limits";
import { ImportChanges } from "../devices/ImportChanges";
import { json, label, link } from "../format/text";
import { Button } from "../ui/Button";
import { Changes } from "../ui/Changes";
import { useFilters } from "../ui/Choices";
import { Dialog, open } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Facts, Moment, Verbatim } from "../ui/Figures";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { AdminSection } from "./AdminSection";

type Entry = Schemas["AuditEntry"];

/** The details that say what was edited, and how. */
interface Edits {
  title?: string;
  subject?: string;
  edits?: Schemas["EditedField"][];
  name?: string;
}

const who = ({ user, token }: Entry) => [user, token && `token ${token}`].filter(Boolean).join(", by ");
const what = ({ action, request }: Entry) =>
  label(action === "pass-program-limits" ? request : action.replaceAll("-", " ")).replace(" api ", " API ");

/** The page of what an entry is about, if it has one. */
function pageOf({ details, request }: Entry): string | undefined {
  const { undoes, command, event, job } = details;
  const id = job ?? undoes ?? command ?? event;
  const own = /^(?!DELETE)\w+ (\/(?:jobs|events|commands)\/[\da-f-]{36})/.exec(request)?.[1];
  // A job's body has a field named command too, whose value is not kept.
  if (typeof id !== "string" || !/^[\da-f-]{36}$/.test(id)) return own;
  return id === job ? link`/jobs/${id}` : id === event ? link`/events/${id}` : link`/commands/${id}`;
}

function What({ entry }: { entry: Entry }) {
  const { title, subject, edits, name: given } = entry.details as Edits;
  const page = pageOf(entry);
  // The action has already said what kind of thing the subject is.
  const name = title ?? subject?.replace(/^(housing unit|allow-list entry|\S+) /, "") ?? given;
  const words = [what(entry), name && [": ", <strong>{name}</strong>]];
  return (
    <>
      <div>{page ? <a href={page}>{words}</a> : words}</div>
      {edits?.length && !entry.request.startsWith("DELETE") ? (
        <div class="muted small">
          <Changes of={edits} />
        </div>
      ) : null}
    </>
  );
}

const columns: Column<Entry>[] = [
  ["Time", ({ at }) => <Moment time={at} />],
  ["Who", who, "minor"],
  ["What", (entry) => <What entry={entry} />],
  ["Request", ({ request }) => <code>{request}</code>, "minor"],
  ["Controls", (entry) => <Button onClick={() => open(<Details entry={entry} />)}>Details</Button>, "actions"],
];

export function AuditPage() {
  const [{ user, search = "" }, filter] = useFilters();
  const entries = usePaged(address("/audit", { query: { user, search } }), 25);
  return (
    <AdminSection>
      <Card title="Audit log" note="Every change, written along with the change itself.">
        <div class="filters">
          <TextField
            type="search"
            label="Search"
            placeholder="A person, job or device"
            value={search}
            onChange={(search) => filter({ search })}
          />
        </div>
        <PagedTable
          label="Audit log"
          list={entries}
          columns={columns}
          rowKey={({ seq }) => String(seq)}
          empty={entries.forward ? "No match yet. The next page looks further back." : "No entry matches."}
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

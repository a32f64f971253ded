import { Plus } from "lucide-preact";
import { can } from "../account/session";
import { address, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { describeTarget } from "../commands/describe";
import { decimal, power } from "../format/numbers";
import { link } from "../format/text";
import { soon } from "../format/time";
import { State } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card, Page } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";

export type Event = Schemas["Event"];

export const hours = ({ starts_at, ends_at }: Pick<Event, "starts_at" | "ends_at">) =>
  `${soon(starts_at)} to ${soon(ends_at)}`;

export function Phase({ event }: { event: Event }) {
  return (
    <span class="row">
      <State of={event.on_hold ? "on_hold" : event.phase} />
      {event.priority === "emergency" && <State of="emergency" />}
    </span>
  );
}

const columns: Column<Event>[] = [
  ["Event", ({ id, name }) => <a href={link`/events/${id}`}>{name}</a>],
  ["Phase", (event) => <Phase event={event} />],
  ["Target", ({ target }) => describeTarget(target), "minor"],
  ["When", hours, "minor"],
  ["Asked for", ({ reduce_kw }) => power(reduce_kw), "figures"],
  ["Called", ({ called }) => decimal(called), "figures minor"],
];

export function EventsPage() {
  const events = usePaged(address("/events"), 25);
  return (
    <Page
      title="Events"
      summary="Ask for a reduction in load. Kingfleet chooses the homes, holds the target and measures the result."
      actions={
        can("operate") && (
          <Button kind="primary" icon={Plus} href="/events/new">
            New event
          </Button>
        )
      }
    >
      <Card>
        <PagedTable label="Events" list={events} columns={columns} empty="No event yet." />
      </Card>
    </Page>
  );
}

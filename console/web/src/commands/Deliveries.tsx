import { Download, RotateCw } from "lucide-preact";
import { can } from "../account/session";
import { address, pages, root, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { decimal } from "../format/numbers";
import { json, label, link } from "../format/text";
import { State } from "../ui/Badge";
import { ActionButton, Button } from "../ui/Button";
import { useFilters } from "../ui/Choices";
import { open } from "../ui/Dialog";
import { SelectField } from "../ui/Fields";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { asked, countIn, describeCommand, states, type Command } from "./describe";
import { SendDialog } from "./SendDialog";

export const outcomeColumns: Column<Omit<Schemas["Delivery"], "device">>[] = [
  ["State", ({ state }) => <State of={state} />],
  ["Reply or reason", ({ reason, result }) => [reason, " ", result != null && <code>{json(result)}</code>]],
];

const columns: Column<Schemas["Delivery"]>[] = [
  ["Device", ({ device }) => <a href={link`/devices/id/${device}`}>{device}</a>],
  ...outcomeColumns,
];

/** A device that declined said no, and is not asked again. */
const undone = ["failed", "unanswered", "expired"] as const;

/** The most ids that fit in a request. */
const mostResent = 7500;

/** A timed command that has ended, or was withdrawn or replaced, must not come back. */
function isOver(command: Command): boolean {
  if (command.ends_at === null || command.in_force) return false;
  const noneObeyed = asked(command) === countIn(command.counts, "failed", "declined");
  return !noneObeyed || Date.parse(command.ends_at) < Date.now();
}

function mayResend(command: Command): boolean {
  const allowed = can(command.priority === "emergency" ? "emergency" : "operate");
  return allowed && ["person", "job"].includes(command.sent_by.kind) && !isOver(command);
}

export function Deliveries({ command }: { command: Command }) {
  const [{ state = "" }, filter] = useFilters();
  const which = { path: { id: command.id }, query: { state } };
  const deliveries = usePaged(address("/commands/{id}/deliveries", which), 25, true);

  const counts: Command["counts"] = { ...command.counts, cancel_declined: command.cancel_declined ?? 0 };
  const present = [...Object.keys(states), "cancel_declined"].filter((name) => counts[name] || name === state);
  const options = Object.fromEntries(present.map((name) => [name, `${label(name)} (${decimal(counts[name] ?? 0)})`]));
  const resendable = mayResend(command) ? countIn(command.counts, ...undone) : 0;

  return (
    <Card
      title="Devices"
      actions={
        <>
          {resendable > 0 && (
            <ActionButton icon={RotateCw} disabled={resendable > mostResent} action={() => offerResend(command)}>
              Send again to {decimal(resendable)}
            </ActionButton>
          )}
          <Button
            icon={Download}
            href={root + address("/commands/{id}/deliveries.csv", which)}
            download="deliveries.csv"
          >
            Export
          </Button>
        </>
      }
    >
      {resendable > mostResent && (
        <Notice tone="warn">
          Send again takes at most {decimal(mostResent)} devices. Send a new command to the same target instead, or
          export the devices and send to them in parts.
        </Notice>
      )}
      <SelectField<string>
        label="State"
        options={{ "": `All (${decimal(command.total)})`, ...options }}
        value={state}
        onChange={(state) => filter({ state })}
      />
      <PagedTable label="Deliveries" list={deliveries} columns={columns} empty="No device is in this state." />
    </Card>
  );
}

async function offerResend(command: Command): Promise<void> {
  const devices: string[] = [];
  for (const state of undone) {
    for await (const page of pages(
      address("/commands/{id}/deliveries", { path: { id: command.id }, query: { state } }),
    )) {
      devices.push(...page.map(({ device }) => device));
    }
  }
  // It takes no replace key, which would withdraw the first command from the devices that obeyed it.
  const { name, params, priority, starts_at, ends_at, ttl } = command;
  const times = { starts_at: starts_at ?? undefined, ends_at: ends_at ?? undefined, ttl: ttl ?? undefined };
  open(
    <SendDialog title="Send again" build={() => ({ name, params, priority, ...times, target: { devices } })}>
      <p>
        <strong>{describeCommand(command)}</strong> goes, as a new command, to the devices that failed or ran out of
        time.
      </p>
    </SendDialog>,
  );
}

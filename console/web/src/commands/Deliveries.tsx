import { Download, RotateCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { address, pages, root, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { counted, decimal } from "../format/numbers";
import { json, label, link } from "../format/text";
import { State } from "../ui/Badge";
import { ActionButton, Button, Needs } from "../ui/Button";
import { useFilters } from "../ui/Choices";
import { open } from "../ui/Dialog";
import { SelectField } from "../ui/Fields";
import { Verbatim } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import {
  asked,
  countIn,
  describeCommand,
  ended,
  needToSet,
  needToStop,
  states,
  unstarted,
  type Command,
} from "./describe";
import { SendDialog } from "./SendDialog";

type Outcome = Omit<Schemas["Delivery"], "device"> & Pick<Command, "never_started">;

function stateOf({ state, never_sent, never_started }: Omit<Outcome, "reason" | "result">): string {
  if (never_sent) return "never_sent";
  return never_started && state === "succeeded" ? "accepted" : state;
}

/** The most characters of a reply that a row shows before it is opened. */
const mostShown = 120;

function Result({ text }: { text: string }) {
  const [opened, setOpened] = useState(false);
  if (text.length <= mostShown) return <code>{text}</code>;
  return (
    <details class="reply" onToggle={(event) => setOpened(event.currentTarget.open)}>
      <summary>
        <code>{text.slice(0, mostShown)}…</code> {counted(text.length, "character")}
      </summary>
      {opened && <Verbatim label="The whole reply">{text}</Verbatim>}
    </details>
  );
}

export const outcomeColumns: Column<Outcome>[] = [
  ["State", (outcome) => <State of={stateOf(outcome)} />],
  ["Reply or reason", ({ reason, result }) => [reason, " ", result != null && <Result text={json(result)} />]],
];

const columnsOf = (command: Command): Column<Schemas["Delivery"]>[] => [
  ["Device", ({ device }) => <a href={link`/devices/id/${device}`}>{device}</a>],
  ...outcomeColumns.map(([name, cell]): Column<Outcome> => [
    name,
    (row) => cell({ ...row, never_started: unstarted(command) }),
  ]),
];

/** A device that declined said no, and is not asked again. */
const undone = ["failed", "unanswered", "expired"] as const;

/** The most ids that fit in a request. */
const mostResent = 7500;

/** A timed command that has run out must not come back. */
function isOver(command: Command): boolean {
  if (command.ends_at === null || command.in_force) return false;
  const noneObeyed = asked(command) === countIn(command.counts, "failed", "declined");
  return !noneObeyed || Date.parse(command.ends_at) < Date.now();
}

function mayResend(command: Command): boolean {
  return ["person", "job"].includes(command.sent_by.kind) && !ended(command) && !isOver(command);
}

export function Deliveries({ command }: { command: Command }) {
  const [{ state = "" }, filter] = useFilters();
  const which = { path: { id: command.id }, query: { state } };
  const deliveries = usePaged(address("/commands/{id}/deliveries", which), 25, true);

  const counts: Command["counts"] = { ...command.counts, cancel_declined: command.cancel_declined ?? 0 };
  const present = [...Object.keys(states), "cancel_declined"].filter((name) => counts[name] || name === state);
  const wordFor = (state: string) =>
    label(
      stateOf({
        state,
        never_started: unstarted(command),
        never_sent: command.unreleased?.[state] === (counts[state] ?? 0),
      }),
    );
  const options = Object.fromEntries(present.map((name) => [name, `${wordFor(name)} (${decimal(counts[name] ?? 0)})`]));
  const resendable = mayResend(command) ? countIn(command.counts, ...undone) : 0;

  return (
    <Card
      title="Devices"
      actions={
        <>
          {resendable > 0 && (
            <Needs value={needToStop(command)}>
              <ActionButton
                icon={RotateCw}
                needs={resendable > 1 ? needToSet(command) : undefined}
                disabled={resendable > mostResent}
                action={() => offerResend(command)}
              >
                Send again to {decimal(resendable)}
              </ActionButton>
            </Needs>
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
      <PagedTable
        label="Deliveries"
        list={deliveries}
        columns={columnsOf(command)}
        empty="No device is in this state."
      />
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
  const { name, params, priority, starts_at, ends_at, ttl } = command;
  const times = { starts_at: starts_at ?? undefined, ends_at: ends_at ?? undefined, ttl: ttl ?? undefined };
  open(
    <SendDialog
      title="Send again"
      follows={{ repeats: command.id }}
      build={() => ({ name, params, priority, ...times, target: { devices } })}
    >
      <p>
        <strong>{describeCommand(command)}</strong> goes again to the devices that failed or ran out of time.
      </p>
    </SendDialog>,
  );
}

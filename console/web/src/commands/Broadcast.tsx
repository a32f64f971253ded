import { useState } from "preact/hooks";
import { answer, api, randomKey } from "../api/client";
import { milliseconds, soon } from "../format/time";
import { askFirst } from "../ui/Dialog";
import { optional, useDraft } from "../ui/draft";
import { Notice } from "../ui/Notice";
import { describeCommand, describeTarget, type Command, type Params } from "./describe";
import { useLongestShed } from "./limits";
import { blankOrder, buildOrder, draftOrder, isShed } from "./order";
import { DurationField, OrderFields } from "./OrderFields";
import { SendDialog } from "./SendDialog";
import { buildTarget, draftTarget, TargetFields } from "./TargetFields";

const withdraw = (id: string) => answer(api.POST("/commands/{id}/cancel", { params: { path: { id } } }));

export function Broadcast() {
  const [replaceKey] = useState(randomKey);
  const { values, bind } = useDraft({ order: blankOrder, target: draftTarget({ all: true }), duration: "2h" });
  const timed = isShed(values.order);
  const longest = useLongestShed(true);

  function build() {
    const [asked, target] = [buildOrder(values.order), buildTarget(values.target)];
    const term = timed && { for: optional(values.duration), replace_key: `broadcast-${replaceKey}` };
    return target && asked.name ? { ...asked, ...term, target, priority: "emergency" } : undefined;
  }

  return (
    <SendDialog danger title="Emergency broadcast" build={build}>
      <TargetFields {...bind("target")} />
      <OrderFields {...bind("order")} />
      {timed && <DurationField required label="Duration" longest={longest} {...bind("duration")} />}
    </SendDialog>
  );
}

/**
 * The terms of a command that takes a timed one's place. One that has no replace
 * key is withdrawn after its successor is sent, so no unit is released in between.
 */
function useSuccession(old: Command) {
  const [newKey] = useState(randomKey);
  const terms = {
    name: old.name,
    params: old.params,
    target: old.target,
    priority: old.priority,
    starts_at: old.starts_at ?? undefined,
    ends_at: old.ends_at ?? undefined,
    replace_key: old.replace_key || `broadcast-${newKey}`,
  };
  return { terms, afterward: old.replace_key ? undefined : () => withdraw(old.id) };
}

function RolloutWarning({ command }: { command: Command }) {
  if (!command.counts.held) return null;
  return <Notice tone="warn">This goes to the whole target at once, and so to the devices that are still held.</Notice>;
}

export function Change({ command }: { command: Command }) {
  const { terms, afterward } = useSuccession(command);
  const [order, setOrder] = useState(() => draftOrder(command));
  return (
    <SendDialog title="Change the command" build={() => ({ ...terms, ...buildOrder(order) })} afterward={afterward}>
      <p class="muted">
        {describeTarget(command.target)}, until {soon(command.expires_at)}.
      </p>
      <OrderFields timed value={order} onChange={setOrder} />
      <RolloutWarning command={command} />
    </SendDialog>
  );
}

export function Extend({ command }: { command: Command }) {
  const { terms, afterward } = useSuccession(command);
  const [extra, setExtra] = useState("1h");
  const end = new Date(Date.parse(command.ends_at ?? "") + milliseconds(extra));
  const longest = useLongestShed(command.priority === "emergency", (command.params as Params).resume_within);
  const left =
    Date.parse(command.ends_at ?? "") - Math.max(Date.now(), Date.parse(command.starts_at ?? command.created_at));
  const room = longest && command.name === "shed" ? longest - left : undefined;
  const valid = /^(\d+(\.\d+)?[hms])+$/.test(extra) && end.getTime() > 0;
  return (
    <SendDialog
      title="Extend the command"
      build={() => (valid ? { ...terms, ends_at: end.toISOString() } : undefined)}
      afterward={afterward}
    >
      <p class="muted">
        {describeCommand(command)} · {describeTarget(command.target)}
        {valid && <strong>, until {soon(end)}</strong>}
      </p>
      <DurationField required label="Extend by" longest={room} value={extra} onChange={setExtra} />
      <RolloutWarning command={command} />
    </SendDialog>
  );
}

export function askToCancel(command: Command): void {
  const effect = command.ends_at
    ? "Devices that are acting on it are told to stop."
    : command.lasting
      ? "This undoes nothing: devices that have the setting keep it. To give them back their own, use Undo."
      : "Devices that have acted on it stay as they are.";
  const subject = `${describeCommand(command)} · ${describeTarget(command.target)}`;
  askFirst("Withdraw", "the command", `${subject}. It is sent to no one else. ${effect}`, () => withdraw(command.id));
}

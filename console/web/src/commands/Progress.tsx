import { counted, decimal } from "../format/numbers";
import { label } from "../format/text";
import { Badge, State } from "../ui/Badge";
import { Meter } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import "./commands.css";
import { answered, asked, countIn, pending, states, type Command } from "./describe";
import { describeLimits } from "./limits";

export const answers = (command: Command) => `${decimal(answered(command))} of ${decimal(asked(command))} answered`;

export function ProgressBar({ command }: { command: Command }) {
  const parts = Object.keys(states).map((state): [string, number] => [`is-${state}`, command.counts[state] ?? 0]);
  return <Meter label={answers(command)} parts={parts} total={command.total} />;
}

export function Progress({ command }: { command: Command }) {
  const present = Object.entries(states).filter(([state]) => command.counts[state]);
  return (
    <>
      <ProgressBar command={command} />
      <ul class="states">
        {present.map(([state, meaning]) => (
          <li key={state} class={`is-${state}`} title={meaning}>
            {label(state)} <strong>{decimal(command.counts[state] ?? 0)}</strong>
          </li>
        ))}
      </ul>
      {command.limited_by && <p class="muted small">Limited: {describeLimits(command.limited_by)}.</p>}
      {command.cancel_declined && (
        <Notice tone="warn">
          {counted(command.cancel_declined, "device")} declined the cancel, and may still act on this command.
        </Notice>
      )}
    </>
  );
}

export function Standing({ command }: { command: Command }) {
  if (command.on_hold) return <State of="on_hold" />;
  const rollout = command.progress?.status;
  if (rollout === "paused" || rollout === "stopped") return <State of={rollout} />;
  if (command.cancel_declined) return <State of="cancel_declined" />;
  if (!asked(command)) return <Badge tone="warn">Sent to no one</Badge>;
  if (command.in_force) return <Badge tone={command.priority === "emergency" ? "bad" : "busy"}>In force</Badge>;
  if (pending(command)) return <Badge tone="busy">Under way</Badge>;
  const trouble = countIn(command.counts, "failed", "unanswered", "expired");
  return trouble ? <Badge tone="warn">{decimal(trouble)} not done</Badge> : <Badge>Finished</Badge>;
}

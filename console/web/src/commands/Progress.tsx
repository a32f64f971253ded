import { decimal } from "../format/numbers";
import { label } from "../format/text";
import { Badge, State } from "../ui/Badge";
import { Meter } from "../ui/Figures";
import "./commands.css";
import { answered, asked, countIn, pending, states, type Command } from "./describe";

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
    </>
  );
}

export function Standing({ command }: { command: Command }) {
  if (command.on_hold) return <State of="on_hold" />;
  const rollout = command.progress?.status;
  if (rollout === "paused" || rollout === "stopped") return <State of={rollout} />;
  if (command.in_force) return <Badge tone={command.priority === "emergency" ? "bad" : "busy"}>In force</Badge>;
  if (pending(command)) return <Badge tone="busy">Under way</Badge>;
  const trouble = countIn(command.counts, "failed", "unanswered", "expired");
  return trouble ? <Badge tone="warn">{decimal(trouble)} not done</Badge> : <Badge>Finished</Badge>;
}

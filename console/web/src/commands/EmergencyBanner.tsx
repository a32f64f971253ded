import { Siren } from "lucide-preact";
import { can } from "../account/session";
import { address } from "../api/client";
import { useLive } from "../api/live";
import { link } from "../format/text";
import { soon } from "../format/time";
import { Button } from "../ui/Button";
import { open } from "../ui/Dialog";
import { askToCancel, Change, Extend } from "./Broadcast";
import { describeCommand, describeTarget, type Command } from "./describe";
import { answers } from "./Progress";

const mostShown = 2;

export function EmergencyBanner() {
  const inForce = useLive(address("/emergencies"));
  const emergencies = inForce.data?.items.filter(({ on_hold }) => !on_hold) ?? [];
  if (emergencies.length === 0) return null;
  return (
    <section aria-label="Emergencies in force">
      {emergencies.slice(0, mostShown).map((command) => (
        <div key={command.id} class="banner emergency">
          <Siren size={18} class="minor" />
          <p>
            <strong>Emergency until {soon(command.ends_at ?? command.expires_at)}</strong> · {describeCommand(command)}{" "}
            · {describeTarget(command.target)} · <a href={link`/commands/${command.id}`}>{answers(command)}</a>
          </p>
          {can("emergency") && <TimedControls command={command} />}
        </div>
      ))}
      {emergencies.length > mostShown && (
        <div class="banner emergency">
          <a href="/commands?show=in_force">
            And {inForce.data?.next ? "over " : ""}
            {emergencies.length - mostShown} more in force
          </a>
        </div>
      )}
    </section>
  );
}

export function TimedControls({ command }: { command: Command }) {
  // An event steers its own commands, and would undo a change made behind its back.
  if (command.sent_by.kind === "event")
    return <Button href={link`/events/${command.sent_by.name ?? ""}`}>Steer its event</Button>;
  return (
    <div class="row">
      <Button onClick={() => open(<Change command={command} />)}>Change</Button>
      <Button onClick={() => open(<Extend command={command} />)}>Extend</Button>
      <Button onClick={() => askToCancel(command)}>Cancel</Button>
    </div>
  );
}

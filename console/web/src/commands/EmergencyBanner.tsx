import { Clock, Siren, Undo2 } from "lucide-preact";
import { address, type Schemas } from "../api/client";
import { useLive } from "../api/live";
import { counted, decimal } from "../format/numbers";
import { link } from "../format/text";
import { soon } from "../format/time";
import { describeCommand, describeTarget, whyLeftOut } from "./describe";
import { describeReturn } from "./Ending";
import { Sender } from "./Sender";
import { TimedControls } from "./Steering";

type Emergency = Schemas["Emergency"];

const mostShown = 2;

const phases = {
  in_force: { name: "Emergencies in force", look: "banner emergency", Icon: Siren },
  scheduled: { name: "Emergencies to come", look: "banner", Icon: Clock },
  returning: { name: "Devices returning", look: "banner", Icon: Undo2 },
};

export function EmergencyBanner() {
  const { items = [], more } = useLive(address("/emergencies/summary")).data ?? {};
  const shown = Map.groupBy(items.slice(0, mostShown), ({ phase }) => phase);
  const others = items.slice(mostShown).filter(({ phase }) => phase !== "returning");
  return (
    <>
      {[...shown].map(([phase, emergencies]) => {
        const { name, look, Icon } = phases[phase];
        return (
          <section key={phase} aria-label={name}>
            {/* Rows have no keys, so that a row keeps the keyboard's focus when its command is replaced. */}
            {emergencies.map((emergency) => (
              <div class={look}>
                <Icon size={18} class="minor" />
                {phase === "returning" ? <Over of={emergency} /> : <Holding of={emergency} />}
              </div>
            ))}
          </section>
        );
      })}
      {others[0] && (
        <div class={phases[others[0].phase].look}>
          <a href="/commands?show=in_force">
            And {more ? "at least " : ""}
            {others.length} more in force or to come
          </a>
        </div>
      )}
    </>
  );
}

function describeShare({ devices, neighborhoods }: Schemas["Share"]): string {
  return counted(devices, "device") + (neighborhoods ? ` in ${new Intl.ListFormat("en").format(neighborhoods)}` : "");
}

function describeHeld({ command, holding, let_go }: Emergency): string {
  const held = describeShare(holding);
  if (command.sent_by.kind === "event") return held;
  if (let_go.devices) return `Still for ${held}; ${describeShare(let_go)} ${whyLeftOut(command, let_go.devices)}`;
  return command.counts.held ? `So far for ${held}` : describeTarget(command.target);
}

function Holding({ of }: { of: Emergency }) {
  const { command } = of;
  const id = command.sent_by.kind === "event" && command.sent_by.name;
  // An event calls its homes for a while at a time, and lasts longer than its commands.
  const event = useLive(id ? address("/events/{id}", { path: { id } }) : undefined).data;
  const until = soon(event?.ends_at ?? of.ends_at ?? command.expires_at);
  const returning = describeReturn(of);
  return (
    <>
      <p>
        <strong>
          {of.phase === "scheduled" && of.starts_at
            ? `Emergency scheduled from ${soon(of.starts_at)} to ${until}`
            : `Emergency until ${until}`}
        </strong>{" "}
        · {id ? <Sender of={command.sent_by} /> : describeCommand(command)} · {describeHeld(of)} ·{" "}
        <a href={link`/commands/${command.id}`}>
          {decimal(of.answered)} of {decimal(of.asked)} answered
        </a>
        {returning && ` · ${returning}`}
      </p>
      <TimedControls command={command} />
    </>
  );
}

function Over({ of }: { of: Emergency }) {
  return (
    <p>
      <strong>Emergency {of.command.canceled_at ? "canceled" : "over"}</strong> ·{" "}
      <a href={link`/commands/${of.command.id}`}>{describeReturn(of)}</a>
    </p>
  );
}

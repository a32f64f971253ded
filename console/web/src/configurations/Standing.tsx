import type { Schemas } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { json, label, link } from "../format/text";
import { Badge } from "../ui/Badge";
import { Meter } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import "./configurations.css";

export type Configuration = Schemas["Configuration"];

type Sync = Schemas["ConfiguredDevice"]["sync"];

const tones = { in_sync: "good", pending: "busy", stuck: "bad" } as const;

export const SyncBadge = ({ of }: { of: Sync }) => <Badge tone={tones[of]}>{label(of)}</Badge>;

export function SyncMeter({ of: { counts, total } }: { of: Configuration }) {
  const parts = (Object.keys(tones) as Sync[]).map((sync): [string, number] => [`is-${sync}`, counts[sync]]);
  return <Meter label={`${decimal(counts.in_sync)} of ${decimal(total)} in sync`} parts={parts} total={total} />;
}

/** The state of a configuration's rollout that most needs attention. */
export function rolloutStatus({ stage, rollouts }: Configuration) {
  const halted = (["stopped", "paused"] as const).find((status) => rollouts.some((r) => r.status === status));
  return stage === "staging" ? (halted ?? "running") : stage;
}

export function StageBadge({ of }: { of: Configuration }) {
  const status = rolloutStatus(of);
  if (of.on_hold) return <Badge tone="warn">On hold</Badge>;
  if (!status) return null;
  return <Badge tone={status === "running" ? "busy" : status === "stopped" ? "bad" : "warn"}>Rollout {status}</Badge>;
}

export function Values({ of }: { of: unknown }) {
  return (
    <ul class="values">
      {Object.entries(of as object).map(([key, value]) => (
        <li key={key}>
          <code>
            {key}: {json(value)}
          </code>
        </li>
      ))}
    </ul>
  );
}

export const Named = ({ name }: { name: string }) => <a href={link`/configurations/${name}`}>{name}</a>;

export function Overrides({ of }: { of: Schemas["Override"][] }) {
  return (
    <>
      {of.map(({ by, keys, devices }) => (
        <Notice key={by}>
          <Named name={by} /> wins {keys.join(", ")} on {counted(devices, "device")}.
        </Notice>
      ))}
    </>
  );
}

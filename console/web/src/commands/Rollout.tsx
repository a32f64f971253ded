import { can } from "../account/session";
import { answer, api } from "../api/client";
import { decimal } from "../format/numbers";
import { sentence } from "../format/text";
import { terse } from "../format/time";
import { State } from "../ui/Badge";
import { ActionButton, Button } from "../ui/Button";
import { askFirst } from "../ui/Dialog";
import { Ago, Facts } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Steps } from "../ui/Steps";
import type { Command } from "./describe";

export function Rollout({ command: { id, priority, rollout, progress } }: { command: Command }) {
  if (!rollout || !progress) return null;
  const { status, wave, reason, deadline_at, next_at, overdue } = progress;
  const steer = (action: "pause" | "resume" | "abort") => () =>
    answer(api.POST(`/commands/{id}/${action}`, { params: { path: { id } } }));
  const abort = () =>
    askFirst(
      "Abort",
      "the rollout",
      "Devices that it has not reached never get the command. The others keep it.",
      steer("abort"),
    );
  const over = status === "ended" || status === "aborted";
  // Between waves, progress names the one that is yet to start.
  const between = !over && !deadline_at;

  return (
    <Card title="Rollout" actions={<State of={status} />}>
      <Steps
        label="Waves"
        names={(rollout.waves ?? [100]).map((share) => `${share}%`)}
        current={wave - (between ? 2 : 1)}
        done={status === "ended"}
      />
      {reason && <Notice tone="bad">{sentence(reason)}</Notice>}
      <Facts
        of={{
          "Next wave": between && status === "running" && next_at && <Ago time={next_at} />,
          "Wave closes by": !over && deadline_at && <Ago time={deadline_at} />,
          "Past the deadline": overdue ? `${decimal(overdue)}, counted as failed` : undefined,
          "Pause between waves": terse(rollout.pause),
          Rate: rollout.per_second ? `${decimal(rollout.per_second)} a second` : undefined,
          "Stops above": rollout.max_failed_percent !== undefined && `${rollout.max_failed_percent}% failed`,
        }}
      />
      {!over && can(priority === "emergency" ? "emergency" : "operate") && (
        <div class="row">
          <ActionButton action={steer(status === "running" ? "pause" : "resume")}>
            {status === "running" ? "Pause" : "Resume"}
          </ActionButton>
          <Button onClick={abort}>Abort</Button>
        </div>
      )}
    </Card>
  );
}

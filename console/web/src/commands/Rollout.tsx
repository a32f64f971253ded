import { answer, api } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { sentence } from "../format/text";
import { terse } from "../format/time";
import { State } from "../ui/Badge";
import { ActionButton, Button, Needs } from "../ui/Button";
import { askFirst } from "../ui/Dialog";
import { Ago, Facts } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Steps } from "../ui/Steps";
import { asked, needToSet, needToStop, neverSent, type Command } from "./describe";

export function Rollout({ command }: { command: Command }) {
  const { id, rollout, progress } = command;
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
        names={(rollout.waves ?? [100]).map((share, place) =>
          over && neverSent(command) > 0 && place >= wave ? "Never sent" : `${share}%`,
        )}
        current={wave - (between ? 2 : 1)}
        done={over}
      />
      {reason && <Notice tone="bad">{sentence(reason)}</Notice>}
      <Facts
        of={{
          "Went out to":
            over && `${decimal(asked(command))} of ${counted(asked(command) + neverSent(command), "device")}`,
          "Next wave": between && status === "running" && next_at && <Ago time={next_at} />,
          "Wave closes by": !over && deadline_at && <Ago time={deadline_at} />,
          "Past the deadline": overdue ? `${decimal(overdue)}, counted as failed` : undefined,
          "Pause between waves": terse(rollout.pause),
          Rate: rollout.per_second ? `${decimal(rollout.per_second)} a second` : undefined,
          "Stops above": rollout.max_failed_percent !== undefined && `${rollout.max_failed_percent}% failed`,
        }}
      />
      {!over && (
        <div class="row">
          <Needs value={needToStop(command)}>
            {status === "running" ? (
              <ActionButton action={steer("pause")}>Pause</ActionButton>
            ) : (
              <ActionButton needs={needToSet(command)} action={steer("resume")}>
                Resume
              </ActionButton>
            )}
            <Button onClick={abort}>Abort</Button>
          </Needs>
        </div>
      )}
    </Card>
  );
}

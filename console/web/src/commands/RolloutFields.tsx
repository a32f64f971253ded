import type { Schemas } from "../api/client";
import { list } from "../format/text";
import { draftOf, optional, optionalNumber, type Binding } from "../ui/draft";
import { CheckField, TextField } from "../ui/Fields";

export function draftRollout(plan?: Schemas["RolloutPlan"]) {
  const {
    waves = [],
    per_second = "",
    pause = "",
    deadline = "",
    max_failed_percent = "",
  } = plan ?? { waves: [1, 10], pause: "1m", max_failed_percent: 5 };
  return {
    staged: plan !== undefined,
    waves: waves.join(", "),
    perSecond: String(per_second),
    pause,
    deadline,
    maxFailed: String(max_failed_percent),
  };
}

type RolloutDraft = ReturnType<typeof draftRollout>;

export function buildRollout(draft: RolloutDraft): Schemas["RolloutPlan"] | undefined {
  if (!draft.staged) return undefined;
  const waves = list(draft.waves).map((wave) => Number(wave.replace("%", "")));
  if (waves.some(Number.isNaN)) throw new Error("waves must be percentages with commas between, such as 1, 10");
  return {
    waves,
    per_second: optionalNumber(draft.perSecond),
    pause: optional(draft.pause),
    deadline: optional(draft.deadline),
    max_failed_percent: optionalNumber(draft.maxFailed),
  };
}

export function RolloutFields({ value, onChange }: Binding<RolloutDraft>) {
  const { bind } = draftOf(value, onChange);
  return (
    <>
      <CheckField label="Roll out in stages" {...bind("staged")} />
      {value.staged && (
        <div class="fields">
          <TextField label="Waves (%)" hint="A last wave takes the rest." {...bind("waves")} />
          <TextField label="Pause between" placeholder="None" {...bind("pause")} />
          <TextField type="number" label="Stop above (% failed)" placeholder="Never" {...bind("maxFailed")} />
          <TextField
            label="Wave deadline"
            placeholder="5m"
            hint="An online device that takes longer has failed."
            {...bind("deadline")}
          />
          <TextField type="number" label="Devices a second" placeholder="No limit" {...bind("perSecond")} />
        </div>
      )}
    </>
  );
}

import { address } from "../api/client";
import { useLive } from "../api/live";
import { list } from "../format/text";
import type { Binding } from "../ui/draft";
import { AreaField, SelectField, TextField } from "../ui/Fields";
import { describeTarget, type Target } from "./describe";

const kinds = {
  all: "The whole fleet",
  feeder: "A feeder",
  neighborhood: "A neighborhood",
  tag: "A tag",
  housing_unit: "A housing unit",
  device: "One device",
  devices: "A list of devices",
};

export interface TargetDraft {
  kind: keyof typeof kinds | "given";
  name: string;
  /** A target of several conditions, which the fields can keep but not edit. */
  given?: Target;
}

export function draftTarget(target: Target): TargetDraft {
  const [first, second] = Object.entries(target);
  if (second) return { kind: "given", name: "", given: target };
  const [kind, name] = first ?? ["device", ""];
  return { kind: kind as TargetDraft["kind"], name: name === true ? "" : [name].flat().join("\n") };
}

/** Returns nothing until a name is typed, so that an empty field can never mean everyone. */
export function buildTarget({ kind, name, given }: TargetDraft): Target | undefined {
  if (kind === "given") return given;
  if (kind === "all") return { all: true };
  if (!name.trim()) return undefined;
  return kind === "devices" ? { devices: list(name).flatMap((ids) => ids.split(/\s+/)) } : { [kind]: name.trim() };
}

export function TargetFields({ value, onChange }: Binding<TargetDraft>) {
  const { kind, given } = value;
  const scope = kind === "feeder" || kind === "neighborhood" ? kind : undefined;
  const known = useLive(scope && address("/rollups/latest", { query: { scope, limit: 1000 } }));
  const name = { required: true, value: value.name, onChange: (name: string) => onChange({ ...value, name }) };
  const options = { ...kinds, ...(given && { given: describeTarget(given) }) } as Record<typeof kind, string>;
  return (
    <div class="fields">
      <SelectField
        label="Send to"
        options={options}
        value={kind}
        onChange={(kind) => onChange({ kind, name: "", given })}
      />
      {kind === "devices" ? (
        <AreaField label="Device ids" hint="One a line, or with commas between." {...name} />
      ) : (
        kind !== "all" &&
        kind !== "given" && (
          <TextField
            label={kind === "device" ? "Device id" : `Name of the ${kind.replace("_", " ")}`}
            suggestions={known.data?.items.map((group) => group.name ?? "")}
            {...name}
          />
        )
      )}
    </div>
  );
}

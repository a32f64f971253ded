import type { Schemas } from "../api/client";
import { json, label } from "../format/text";
import { moment } from "../format/time";

const names: Partial<Record<string, string>> = {
  reduce_kw: "Reduction (kW)",
  rated_kw: "Rated power (kW)",
  ends_at: "End",
};

function describe(value: unknown): string {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (value == null || value === "" || value === "0001-01-01T00:00:00Z") return "none";
  if (Array.isArray(value)) return value.map(describe).join(", ");
  if (typeof value !== "string") return json(value);
  return /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) ? moment(value) : value;
}

/** Lists changes to a record, with who made each and when, if that is known. */
export function Changes({ of }: { of: Schemas["EditedField"][] }) {
  return (
    <ul class="changes">
      {of.map(({ field, from, to, by, at }) => (
        <li>
          {names[field] ?? label(field)}: {from !== undefined && `${describe(from)} → `}
          <strong>{to === undefined ? "changed" : describe(to)}</strong>
          {by && at && `, by ${by} on ${moment(at)}`}
        </li>
      ))}
    </ul>
  );
}

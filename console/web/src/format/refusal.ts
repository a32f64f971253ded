import { label } from "./text";

/** How a person sees things: their form, their scale and their clock. */
export interface Reader {
  /** What each field holds, by its label. */
  fields: Record<string, string>;
  temperature: (celsius: number, difference: boolean) => string;
  time: (instant: string) => string;
}

/** The labels that forms give to a field of the API, where they are not simply its name. */
const labelsOf: Partial<Record<string, string[]>> = {
  target_c: ["Temperature"],
  offset_c: ["Raise by"],
  ceiling_c: ["Cool anyway at", "Indoor ceiling"],
  duty_percent: ["Most time on"],
  report_interval: ["Report every"],
  for: ["Duration"],
  ttl: ["Give up after"],
  starts_at: ["Start"],
  ends_at: ["End"],
  reduce_kw: ["Reduce load by"],
  precool: ["Pre-cool for"],
  restore: ["Restore over"],
  control_percent: ["Control group"],
  per_second: ["Devices a second"],
  max_failed_percent: ["Stop above", "Failures allowed"],
  wait: ["Wait for answers"],
  misfire_grace: ["Unless older than"],
  catch_up_limit: ["At most"],
  retry_backoff: ["First retry after"],
  rated_kw: ["Rated power"],
};

const repeated = /this idempotency key was used for a different request, (\w+) \S+; use a new key/;

/**
 * Puts the server's refusal, which is written for programs, in a reader's terms. Quoted text is
 * their own, and stays. So does a name that is on no label, as they typed it in JSON or a file.
 */
export function reword(refusal: string, reader: Reader): string {
  const labelOf = (name: string) => (labelsOf[name] ?? [label(name)]).find((one) => Object.hasOwn(reader.fields, one));
  const [, degrees] = /^(\w+_c) is -?\d/.exec(refusal) ?? [];
  const rules: [RegExp, (match: string, ...groups: string[]) => string][] = [
    [repeated, (_, noun) => `this form has already made its ${noun}; look for it, or open the form again for another`],
    [/give (?:either )?ends_at,? or a length such as for /, () => "give a Duration, such as "],
    [/\b[a-z]+(?:_[a-z]+)+\b|^[a-z]+(?= is |: )/g, (name) => labelOf(name) ?? (name === "ends_at" ? "the end" : name)],
    [/\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)/g, reader.time],
    [/\b(?:(\d+)h)?(\d+)m([\d.]+)s\b/g, (_, ...counts) => spellDuration(counts)],
  ];
  if (degrees && labelOf(degrees)) {
    rules.push(
      [/ of °C/, () => ""],
      [/(-?\d+(?:\.\d+)?)(?: °C)?/g, (_, celsius) => reader.temperature(Number(celsius), degrees === "offset_c")],
    );
  }
  // A value that could not be read at all is refused without its name.
  const [unread] = Object.entries(reader.fields).find(([, value]) => refusal.startsWith(`"${value}" is not`)) ?? [];
  return (unread ? `${unread}: ${refusal}` : refusal)
    .split(/("(?:[^"\\]|\\.)*")/)
    .map((part, place) =>
      place % 2 ? part : rules.reduce((text, [from, to]) => text.replace(from, to), withoutFlags(part)),
    )
    .join("");
}

/** Where the command line has a flag, the console has a control of much the same name. */
export function withoutFlags(text: string): string {
  const flags = /(?<!\S)--([a-z-]+)(?: \(\w+=\w+\))?/g;
  return text.replace(flags, (_, flag: string) => `“${label(flag.replaceAll("-", "_"))}”`);
}

function spellDuration(counts: string[]): string {
  return ["h", "min", "s"]
    .flatMap((unit, place) => (Number(counts[place]) ? `${counts[place]} ${unit}` : []))
    .join(" ");
}

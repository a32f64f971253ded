import type { Schemas } from "../api/client";

export type QueryField = Schemas["QueryField"];

const tokenPattern = /"(?:[^"\\]|\\.)*"?|[\p{L}\p{N}_.-]+(?:\["(?:[^"\\]|\\.)*"\])?|[=!<>]=?|\S/gu;
const signs = ["==", "!=", "<", "<=", ">", ">="];

/** What may be typed at the end of some text, in place of what is there from `from` on. */
export type Opening = { from: number; typed: string } & (
  { wants: "field" | "group" | "joint" } | { wants: "sign" | "value"; field: string }
);

export function openingAt(text: string): Opening {
  const matches = [...text.matchAll(tokenPattern)];
  const last = matches.at(-1);
  const unfinished = last && last.index + last[0].length === text.length && /^["\p{L}\p{N}_]/u.test(last[0]);
  const place = unfinished ? { from: last.index, typed: last[0] } : { from: text.length, typed: "" };
  const before = matches.slice(0, unfinished ? -1 : undefined).map(([token]) => token);
  const [previous = "", earlier = ""] = before.toReversed();

  if (previous === "(" && earlier === "group") return { ...place, wants: "group" };
  if (signs.includes(previous)) return { ...place, wants: "value", field: earlier };
  if (previous === "[" || previous === ",") {
    const field = before.slice(0, before.lastIndexOf("[")).findLast((token) => token !== "in" && token !== "not");
    return { ...place, wants: "value", field: field ?? "" };
  }
  if (["", "(", "and", "or", "not"].includes(previous))
    return place.typed.startsWith('"') ? { ...place, wants: "value", field: "tags" } : { ...place, wants: "field" };
  if (previous === "in") return { ...place, wants: "field" };
  if (["", "(", "and", "or", "not"].includes(earlier) && /^[\p{L}_]/u.test(previous))
    return { ...place, wants: "sign", field: previous };
  return { ...place, wants: "joint" };
}

/** Returns the words that fit an opening, given the values or the groups that it asks for. */
export function completions(opening: Opening, fields: QueryField[], values: string[]): string[] {
  const kind = "field" in opening ? fields.find(({ name }) => name === opening.field)?.kind : undefined;
  const spelled = values.map((value) => (kind === "number" ? `${value} ` : `${JSON.stringify(value)} `));
  const words = {
    field: [...fields.map(({ name }) => `${name} `), "not ", "has(", 'group("'],
    group: values.map((name) => `"${name}") `),
    joint: ["and ", "or "],
    sign: kind === "flag" ? ["and ", "or "] : [...signs.map((sign) => `${sign} `), "in ["],
    value: kind === "time" ? ['ago("24h") '] : kind === "list" ? spelled.map((tag) => `${tag}in tags `) : spelled,
  }[opening.wants];
  const typed = opening.typed.toLowerCase();
  return words.filter((word) => word.toLowerCase().includes(typed) && word.trim() !== opening.typed);
}

/** The tests that the builder offers for each kind of field. Each writes a condition from a name and a value. */
type Tests = Record<string, (name: string, value: string) => string>;

const quoted = (value: string) => JSON.stringify(value);
const compare = (sign: string, spell: (value: string) => string) => (name: string, value: string) =>
  `${name} ${sign} ${spell(value)}`;
const presence: Tests = { "is known": (name) => `has(${name})`, "is missing": (name) => `not has(${name})` };
const amounts: Tests = { "is less than": compare("<", String), "is more than": compare(">", String) };

export const testsOf: Record<QueryField["kind"], Tests> = {
  text: {
    is: compare("==", quoted),
    "is not": compare("!=", quoted),
    "is one of": (name, value) =>
      `${name} in [${value
        .split(/\s*,\s*/)
        .map(quoted)
        .join(", ")}]`,
    "is before version": compare("<", quoted),
    "is at least version": compare(">=", quoted),
    ...amounts,
    ...presence,
  },
  number: { is: compare("==", String), ...amounts, ...presence },
  flag: { "is true": (name) => name, "is false": (name) => `not ${name}` },
  list: {
    include: (name, value) => `${quoted(value)} in ${name}`,
    "do not include": (name, value) => `${quoted(value)} not in ${name}`,
  },
  time: {
    "is within the last": compare(">=", (length) => `ago(${quoted(length)})`),
    "is longer ago than": compare("<", (length) => `ago(${quoted(length)})`),
    ...presence,
  },
};

/** Returns a query that asks for a condition as well. */
export function narrowed(query: string | undefined, condition: string): string {
  const first = query?.trim();
  if (!first) return condition;
  const loose = first.match(tokenPattern)?.some((token) => ["or", "OR", "|"].includes(token));
  return `${loose ? `(${first})` : first} and ${condition}`;
}

import { parseVerbatim } from "./json";

/** Turns a name such as timed_out into "Timed out". */
export const label = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** The server's messages are clauses. One that begins with a field's name keeps its case. */
export function sentence(clause: string): string {
  const capital = /^[a-z]+[ ,]/.test(clause) ? clause.charAt(0).toUpperCase() + clause.slice(1) : clause;
  return /[.?]$/.test(capital) ? capital : `${capital}.`;
}

/** Splits what was typed at commas and line ends. */
export function list(text: string): string[] {
  return text
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
}

export const json = (value: unknown, indent?: number) => (value == null ? "" : JSON.stringify(value, null, indent));

export function parseJSON(what: string, text: string): unknown {
  try {
    return text.trim() ? parseVerbatim(text) : undefined;
  } catch {
    throw new Error(`${what} must be JSON, such as {"name": "value"}`);
  }
}

/** Builds a link to a view, with each part escaped. */
export function link(fixed: TemplateStringsArray, ...parts: (string | number)[]): string {
  return String.raw(fixed, ...parts.map(encodeURIComponent));
}

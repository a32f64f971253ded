import cronstrue from "cronstrue";

/** Says a schedule in words, or nothing if it cannot. The server alone decides what is valid. */
export function inWords(expression: string): string {
  const fields = expression.trim().split(/\s+/);
  if (fields[0]?.toLowerCase() === "@every") return `Every ${fields.slice(1).join(" ")}`;
  try {
    // Unix counts Sunday as 0, and Quartz as 1.
    const words = cronstrue.toString(fields.join(" ").toLowerCase(), {
      dayOfWeekStartIndexZero: fields.length <= 5,
      use24HourTimeFormat: true,
    });
    return /^At [\d:]+$/.test(words) ? `${words}, every day` : words;
  } catch {
    return "";
  }
}

import cronstrue from "cronstrue";

/** Says a schedule in words, or nothing if it cannot. The server alone decides what is valid. */
export function inWords(expression: string): string {
  const fields = expression.trim().split(/\s+/);
  if (fields[0]?.toLowerCase() === "@every") return `Every ${fields.slice(1).join(" ")}`;
  if (fields.length === 5) {
    // A day field is open if it has `*`, `?` or `*/1`. If neither is, a day that matches either one runs.
    const [minute, hour, day, month, weekday] = fields.map((f) => (/(^|,)[*?](\/0*1)?(,|$)/.test(f) ? "*" : f));
    const only = (day = "*", weekday = "*") => describe([minute, hour, day, month, weekday].join(" "), true);
    if (day === "*" || weekday === "*") return only(day, weekday);
    const [byDay, byWeekday] = [only(day), only("*", weekday).replace("only on", "on")];
    return byDay && byWeekday && `${byDay}; and also ${byWeekday.charAt(0).toLowerCase()}${byWeekday.slice(1)}`;
  }
  return describe(fields.join(" "), fields.length < 5);
}

function describe(expression: string, unix: boolean): string {
  try {
    // Unix counts Sunday as 0, and Quartz as 1.
    const words = cronstrue.toString(expression.toLowerCase(), {
      dayOfWeekStartIndexZero: unix,
      use24HourTimeFormat: true,
    });
    return /^At [\d:]+$/.test(words) ? `${words}, every day` : words;
  } catch {
    return "";
  }
}

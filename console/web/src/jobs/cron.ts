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

type Range = [least: number, most: number, names?: string];

const months = "jan feb mar apr may jun jul aug sep oct nov dec";
const weekdays = "sun mon tue wed thu fri sat";
const shared: Range[] = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12, months],
];
const unixRanges: Range[] = [...shared, [0, 6, weekdays]];
const quartzRanges: Range[] = [[0, 59], ...shared, [1, 7, weekdays]];

/**
 * A step starts over with each hour, day, month and so on: 0/45 is minutes 0 and 45, and not
 * every 45 minutes. This leaves only the steps that keep one rhythm, and lists the values of the others.
 */
function spellOutSteps(expression: string, unix: boolean): string {
  const fields = expression.split(" ").map((field, place) => {
    const range = (unix ? unixRanges : quartzRanges)[place];
    if (!range || !field.includes("/")) return field;
    const values = [...new Set(field.split(",").flatMap((item) => valuesOf(item, range)))].sort((a, b) => a - b);
    const [least, most] = range;
    const step = (most - least + 1) / values.length;
    if (step === 1) return "*";
    const even = least === 0 && values.length > 1 && values.every((value, i) => value === i * step);
    return even ? `*/${step}` : values.join(",");
  });
  return fields.join(" ");
}

function valuesOf(item: string, [least, most, names]: Range): number[] {
  const [, from = "", to, step] = /^(\*|\w*)(?:-(\w+))?(?:\/0*([1-9]\d*))?$/.exec(item) ?? ["", "?"];
  const value = (text: string) => {
    const named = names?.split(" ").indexOf(text.slice(0, 3)) ?? -1;
    return named < 0 ? Number(text) : least + named;
  };
  const open = from === "*" || from === "";
  const size = most - least + 1;
  const first = open ? least : value(from);
  const last = to ? value(to) : open || step ? most : first;
  if (!(first <= most + 1 && last <= most + 1)) throw new RangeError(item);
  const count = Math.floor((last - first + (last < first ? size : 0)) / Number(step ?? 1)) + 1;
  return Array.from({ length: count }, (_, i) => least + ((first + i * Number(step ?? 1) - least) % size));
}

function describe(expression: string, unix: boolean): string {
  try {
    // Unix counts Sunday as 0, and Quartz as 1.
    const words = cronstrue.toString(spellOutSteps(expression.toLowerCase(), unix), {
      dayOfWeekStartIndexZero: unix,
      use24HourTimeFormat: true,
    });
    return /^At [\d:, ]+(and [\d:]+)?$/.test(words) ? `${words}, every day` : words;
  } catch {
    return "";
  }
}

/** The zone of a job whose times are on each device's own clock. */
export const deviceZone = "device";

export const describeSchedule = (cron: string) => (cron ? inWords(cron) || cron : "Only by hand");

export const describeZone = (zone = "UTC") => (zone === deviceZone ? "Each device's local time" : zone);

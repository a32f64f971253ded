import { missing } from "../format/numbers";

/** Writes a time with the name of its zone, which is the browser's unless one is given that it knows. */
export function zoned(time: string, timeZone?: string): string {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" } as const;
  try {
    return date.toLocaleString(undefined, { ...parts, year, timeZone, timeZoneName: "short" });
  } catch (error) {
    if (!timeZone) throw error;
    return zoned(time);
  }
}

/** A time beside a job, whose zone need not be the reader's. Its tooltip is in theirs. */
export function ZonedTime({ time, zone }: { time: string | null | undefined; zone?: string }) {
  if (!time) return <>{missing}</>;
  return (
    <time dateTime={time} title={zoned(time)}>
      {zoned(time, zone)}
    </time>
  );
}

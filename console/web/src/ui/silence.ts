type Values = (number | null | undefined)[];

/** The server lets a reading stand for this long, so a longer pause is always silence. */
const longestPause = 75 * 60_000;
const leastSilence = 2 * 60_000;

/** Whether a pause is far longer than most of those around it. Devices report on a change too, so pauses vary. */
function isSilence(pauses: number[], place: number): boolean {
  const pause = pauses[place] ?? 0;
  if (pause < leastSilence || pause > longestPause) return pause > longestPause;
  const around = pauses.slice(Math.max(0, place - 10), place).concat(pauses.slice(place + 1, place + 11));
  return around.length > 0 && around.filter((other) => 4 * other >= pause).length < around.length / 4;
}

/**
 * Returns a chart's columns, times first, with nulls wherever a series fell silent, so that no
 * line is drawn there. For points that are due every step, silence is two missed in a row.
 */
export function breakAtSilence(times: number[], series: Values[], step?: number): [number[], ...Values[]] {
  const silencesFrom = series.map((values) => {
    const heard = times.filter((_, i) => values[i] !== undefined);
    const pauses = heard.slice(1).map((time, i) => time - (heard[i] ?? time));
    return new Set(heard.filter((_, i) => (step ? (pauses[i] ?? 0) > 2 * step : isSilence(pauses, i))));
  });
  // Each silence gets a point of its own, just after its start.
  const points = times.flatMap((time, i) => {
    const breaks = time !== times[i + 1] && silencesFrom.some((starts) => starts.has(time));
    return [{ time, i }, ...(breaks ? [{ time: time + 0.5, i: -1 }] : [])];
  });
  const columns = series.map((values, column) => {
    let silent = false;
    return points.map(({ time, i }) => {
      if (values[i] === undefined) return silent ? null : undefined;
      silent = silencesFrom[column]?.has(time) ?? false;
      return values[i];
    });
  });
  return [points.map(({ time }) => time), ...columns];
}

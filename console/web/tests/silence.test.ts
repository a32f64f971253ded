import assert from "node:assert/strict";
import { test } from "node:test";
import { breakAtSilence } from "../src/ui/silence";

/** Returns the minutes after which a line through readings at some minutes is broken. */
function breaks(minutes: number[], step?: number): number[] {
  const [times, values] = breakAtSilence(
    minutes.map((minute) => minute * 60_000),
    [minutes],
    step && step * 60_000,
  );
  return times.filter((_, i) => values?.[i] === null).map((time) => Math.floor(time / 60_000));
}

test("a line is broken at silence, and not at a device's usual pause", () => {
  assert.deepEqual(breaks([0, 120]), [0]);
  assert.deepEqual(breaks([0, 1, 2, 3, 33, 34, 35]), [3]);
  assert.deepEqual(breaks([0, 10, 10.1, 10.2, 20, 30, 31, 40]), []);
  assert.deepEqual(breaks([0, 60, 120, 180]), []);
  assert.deepEqual(breaks([0, 120, 240, 720], 120), [240]);
});

test("one field may fall silent while another is reported", () => {
  const hours = [0, 1, 2, 3].map((hour) => hour * 3_600_000);
  const [, rare, steady] = breakAtSilence(hours, [
    [1, undefined, undefined, 4],
    [1, 2, 3, 4],
  ]);
  assert.deepEqual(rare, [1, null, null, null, 4]);
  assert.deepEqual(steady, [1, undefined, 2, 3, 4]);
});

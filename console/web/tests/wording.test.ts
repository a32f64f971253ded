import assert from "node:assert/strict";
import { test } from "node:test";
import { reword } from "../src/format/refusal";

const reader = {
  fields: { "Raise by": "18", "Indoor ceiling": "95", Duration: "soon", "Replace key": "" },
  temperature: (celsius: number, difference: boolean) => `${(celsius * 1.8 + (difference ? 0 : 32)).toFixed(1)} °F`,
  time: (instant: string) => new Date(instant).toLocaleTimeString("en-GB", { timeZone: "America/Chicago" }),
};

test("a refusal is put in the reader's labels, scale and zone", () => {
  for (const [said, shown] of Object.entries({
    "offset_c is 10; give a number of °C from 0.5 to 5": "Raise by is 18.0 °F; give a number from 0.9 °F to 9.0 °F",
    "ceiling_c is 35, and no home may be left to pass 30 °C":
      "Indoor ceiling is 95.0 °F, and no home may be left to pass 86.0 °F",
    'for is -1h30m0s; give a length, such as "2h"': 'Duration is -1 h 30 min; give a length, such as "2h"',
    '"soon" is not a duration': 'Duration: "soon" is not a duration',
    'shed needs an end; give ends_at, or a length such as for "2h"': 'shed needs an end; give a Duration, such as "2h"',
    "ends_at is 2026-07-23T21:00:00Z": "the end is 16:00:00",
    'replace_key is "replace_key --x 1h0m0s"': 'Replace key is "replace_key --x 1h0m0s"',
    "import with --end-exemptions (end_exemptions=true)": "import with “End exemptions”",
    "this idempotency key was used for a different request, event 01a; use a new key":
      "this form has already made its event; look for it, or open the form again for another",
    "target_c is 40; give a number of °C from 16 to 32": "target_c is 40; give a number of °C from 16 to 32",
  })) {
    assert.equal(reword(said, reader), shown);
  }
});

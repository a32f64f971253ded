import assert from "node:assert/strict";
import { test } from "node:test";
import { inWords } from "../src/jobs/cron";

test("a Unix schedule's two day fields are described as the server reads them", () => {
  assert.equal(inWords("0 6 */1 * 3"), "At 06:00, only on Wednesday");
  assert.equal(inWords("0 6 10 * */1"), "At 06:00, on day 10 of the month");
  assert.equal(inWords("0 6 10 * 3"), "At 06:00, on day 10 of the month; and also at 06:00, on Wednesday");
});

test("a step that starts over is not described as a rhythm", () => {
  for (const [cron, words] of Object.entries({
    "0 0/45 * * * ?": "At 0 and 45 minutes past the hour",
    "*/45 * * * *": "At 0 and 45 minutes past the hour",
    "0/25 * * * * ?": "At 0, 25, and 50 seconds past the minute",
    "0 0 */7 * * ?": "At 00:00, 07:00, 14:00 and 21:00, every day",
    "0 0 22-2/2 * * ?": "At 00:00, 02:00 and 22:00, every day",
    "0 0 6 1/10 * ?": "At 06:00, on day 1, 11, 21, and 31 of the month",
    "0 0 6 1 */5 ?": "At 06:00, on day 1 of the month, only in January, June, and November",
    "0 0 6 ? * MON-FRI/2": "At 06:00, only on Monday, Wednesday, and Friday",
    "0 6 * * */3": "At 06:00, only on Sunday, Wednesday, and Saturday",
    "0 0/15 * * * ?": "Every 15 minutes",
  }))
    assert.equal(inWords(cron), words, cron);
});

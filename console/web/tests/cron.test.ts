import assert from "node:assert/strict";
import { test } from "node:test";
import { inWords } from "../src/jobs/cron";

test("a Unix schedule's two day fields are described as the server reads them", () => {
  assert.equal(inWords("0 6 */1 * 3"), "At 06:00, only on Wednesday");
  assert.equal(inWords("0 6 10 * */1"), "At 06:00, on day 10 of the month");
  assert.equal(inWords("0 6 10 * 3"), "At 06:00, on day 10 of the month; and also at 06:00, on Wednesday");
});

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Schemas } from "../src/api/client";
import { button, desktop, inWindow, launch, signIn } from "./browser";
import { startCluster } from "./cluster";
import { until } from "./server";

test("the Cluster page shows three nodes, and evens out their ranges", async (t) => {
  const { api, stop } = await startCluster(12);
  t.after(stop);
  const browser = await launch();
  t.after(() => browser.close());

  await inWindow(browser, api, desktop, async (page) => {
    const column = (nth: number) =>
      page.getByRole("group", { name: "Nodes" }).locator(`td:nth-child(${nth})`).allInnerTexts();
    const sizes = async () =>
      (await column(2)).map((range) => range.split("–").map(Number)).map(([first = 0, last = 0]) => last - first + 1);
    await signIn(page, api);
    await page.goto("/cluster");
    await until("three nodes", async () => (await column(1)).length === 3);
    assert.deepEqual((await column(1)).sort(), ["a", "b", "c"]);
    assert.deepEqual((await sizes()).sort(), [256, 256, 512]);
    await until("every device", async () => (await column(4)).reduce((sum, online) => sum + Number(online), 0) === 12);

    await button(page, "Rebalance").click();
    await button(page.getByRole("dialog"), "Rebalance").click();
    await until("even ranges", async () => (await sizes()).sort().join() === "341,341,342");
    const { nodes } = await api.call<Schemas["Cluster"]>("GET /cluster");
    assert.equal(nodes.length, 3);
  });

  // Each request of the balancer's may reach another node.
  const { etag } = await api.call<Schemas["Device"]>("GET /devices/ac-0001");
  const edits = ["F-7", "F-8", "F-9"].map((feeder) =>
    fetch(`${api.url}/api/v1/devices/ac-0001`, {
      method: "PATCH",
      headers: { Authorization: `Bearer ${api.token}`, "Content-Type": "application/json", "If-Match": etag },
      body: JSON.stringify({ feeder }),
    }),
  );
  assert.deepEqual((await Promise.all(edits)).map(({ status }) => status).sort(), [200, 412, 412]);
});

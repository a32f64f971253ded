import assert from "node:assert/strict";
import { button, field, link, sees, signIn } from "./browser";
import { Device } from "./device";
import { Server } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.start("serve"));
const unit = await Device.enroll(server, { id: "ac-1", tags: ["pilot"] });

scenario("a configuration is previewed, saved, accounted for and restored", async (page) => {
  await signIn(page, server);
  await page.goto("/configurations");
  await button(page, "New configuration").click();
  const dialog = page.getByRole("dialog");
  await field(dialog, "Name").fill("quiet");
  await field(dialog, "Applies to").selectOption("all");
  await field(dialog, "Values (JSON)").fill('{"Mode": "off"}');
  await sees(dialog, "a configuration reaches exempt homes");
  await field(dialog, "Values (JSON)").fill('{"gain": 2.10}');
  await button(dialog, "Save, and send to 1 device").click();
  const first = await unit.receive("configure");
  await unit.publish("replies", { id: first.id, status: "succeeded" });
  await page.getByRole("img", { name: "1 of 1 in sync" }).waitFor();

  await button(page, "Edit").click();
  await sees(dialog, "Nothing would be sent");
  assert.match(await field(dialog, "Values (JSON)").inputValue(), /2\.10/);
  await field(dialog, "Values (JSON)").fill('{"gain": 9}');
  await button(dialog, "Save, and send to 1 device").click();
  const second = await unit.receive("configure");
  assert.deepEqual(second.params, { gain: 9 });
  await unit.publish("replies", { id: second.id, status: "failed", reason: "too loud" });
  await sees(page, "It replied failed: too loud");

  await button(page, "Restore").click();
  await sees(dialog, "gain: 2.1");
  await button(dialog, "Restore").click();
  await sees(page, "3, by");
  await link(page, "ac-1").click();
  await link(page, "quiet").waitFor();
  await sees(page, "gain: 2.1");
});

scenario("a unit that was reset is let claim its entry again", async (page) => {
  const entry = { id: "ac-reset", secret: "from-the-factory" };
  async function claim() {
    const response = await fetch(`${server.url}/device/v1/provision`, { method: "POST", body: JSON.stringify(entry) });
    return ((await response.json()) as { key?: string }).key;
  }
  await server.call("POST /allow-list", entry);
  await new Device(server, entry.id, (await claim()) ?? "").publish("telemetry", { led: 1 });
  assert.equal(await claim(), undefined);

  await signIn(page, server);
  await page.goto("/devices/allow-list");
  await button(page, "Let it claim again").click();
  await button(page.getByRole("dialog"), "Reopen").click();
  await sees(page, "Reopened");
  assert.ok(await claim());
});

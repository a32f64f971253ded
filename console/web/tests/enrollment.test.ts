import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import type { Schemas } from "../src/api/client";
import { button, field, link, sees, signIn } from "./browser";
import { Device } from "./device";
import { Server } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.start("serve"));

const device = (id: string) => server.call<Schemas["Device"]>(`GET /devices/${id}`);

const choose = (page: Page, text: string) =>
  field(page, "File").setInputFiles({ name: "devices.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

async function download(page: Page, click: () => Promise<void>): Promise<string> {
  const [file] = await Promise.all([page.waitForEvent("download"), click()]);
  return readFile(await file.path(), "utf8");
}

scenario("a utility's columns are mapped in the preview, and the import is undone from the audit log", async (page) => {
  await server.call("POST /devices/import", "id,housing_unit,feeder\nmoved,ash-1,F-1\nac-1,ash-2\nac-2,ash-2\n");
  await signIn(page, server);
  await page.goto("/devices/import");
  await choose(page, "Device ID,Life Support,Circuit\nmoved,,F-2\nac-1,Y,\n");
  await sees(page, "no column is named id");
  await field(page, "Device ID").selectOption("id");
  await sees(page, /"Life Support" looks like exempt/);
  await field(page, "Life Support").selectOption("exempt");
  await sees(page, /"Circuit" is kept as the attribute/);
  await field(page, "Circuit").selectOption("feeder");
  await sees(page, "Feeder: F-1 → F-2");
  const changes = page.getByRole("group", { name: "Changes" });
  assert.deepEqual(await changes.locator("td:first-child").allInnerTexts(), ["ac-1", "ac-2", "moved"]);
  await button(page, "Import 3 changes").click();
  await page.getByRole("heading", { name: "Imported" }).waitFor();
  assert((await device("ac-2")).exempt);
  const undo = await download(page, () => button(page, "Undo file").click());

  await page.goto("/admin/audit");
  await button(page, "Details").first().click();
  await sees(changes, "Exempt: No → Yes");
  assert.equal(await download(page, () => link(page, "Undo file").click()), undo);

  await page.goto("/devices/import");
  await choose(page, undo);
  await sees(page, /would end the exemption of ac-1 in ash-2, ac-2 in ash-2/);
  await field(page, /^Let this file end exemptions/).check();
  await sees(changes, "Exemption ends");
  await button(page, "Import 3 changes").click();
  await page.getByRole("heading", { name: "Imported" }).waitFor();
  assert.deepEqual([(await device("ac-2")).exempt, (await device("moved")).feeder], [false, "F-1"]);
});

scenario("a home is made exempt on its page, and a replacement unit changes nothing", async (page) => {
  const profile = { housing_unit: "Elm 7/2", feeder: "F-7", rated_kw: 3.6, tags: ["pool"] };
  await server.call("POST /devices", { id: "worn", ...profile });
  await signIn(page, server, { role: "operator" });
  await page.goto("/devices/id/worn");
  await link(page, "Elm 7/2").click();
  await button(page, "Make it exempt").click();
  await sees(page.getByRole("row", { name: "worn" }), "Exempt");

  await server.call("POST /devices/worn/revoke");
  await page.goto(await Device.askForCode(server, "worn"));
  await button(page, "Find the device").click();
  await button(page.getByRole("dialog"), "Enroll").click();
  await page.getByRole("heading", { name: "worn", exact: true }).waitFor();
  const replaced = await device("worn");
  assert.deepEqual(replaced, { ...replaced, ...profile, exempt: true });

  await link(page, "Elm 7/2").click();
  await button(page, "End the exemption").click();
  await button(page.getByRole("dialog"), "End the exemption").click();
  await button(page, "Make it exempt").waitFor();
  assert(!(await device("worn")).exempt);
});

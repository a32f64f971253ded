import assert from "node:assert/strict";
import type { Schemas } from "../src/api/client";
import { button, field, link, sees, signIn } from "./browser";
import { Server } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.start("serve"));

for (const [place, model] of ["X200", "X200", "X200", "X300"].entries())
  await server.call("POST /devices", { id: `ac-${place}`, feeder: `F-${place % 2}`, attributes: { model } });

scenario(
  "a query is completed, built and saved as a group, and a command to that leaves a device out",
  async (page) => {
    await signIn(page, server);
    await page.goto("/devices/groups");
    await button(page, "New group").click();
    const dialog = page.getByRole("dialog");
    const query = field(dialog, "Query");
    await field(dialog, "Name").fill("x200");

    await query.fill('online or attributes.modle == "X200"');
    await sees(dialog, "No device has attributes.modle");
    assert.equal(await dialog.locator("mark").innerText(), "a");

    await query.fill("mod");
    await dialog.getByRole("option", { name: "attributes.model" }).waitFor();
    await query.press("ArrowDown");
    await query.press("Enter");
    await dialog.getByRole("option", { name: "==" }).click();
    await dialog.getByRole("option", { name: '"X200"' }).click();
    await sees(dialog, "Matches 3 devices now");

    await field(dialog, "Name").focus();
    await button(dialog, "Build a condition").click();
    await field(dialog, "Value").fill("F-0");
    await field(dialog, "Value").press("Enter");
    assert.equal(await query.inputValue(), 'attributes.model == "X200" and feeder == "F-0"');
    await sees(dialog, "Matches 2 devices now");
    await button(dialog, "Save").click();

    await button(page, "Send a command").click();
    await button(dialog, "Leave some out").click();
    assert.equal(await button(dialog, /^Send/).isDisabled(), true, "an exception that is not filled in is not dropped");
    await field(dialog, "Device ids to leave out").fill("ac-2");
    await button(dialog, "Send to 1 device").click();
    await sees(page, "Group x200, except: 1 listed device");
    const [sent] = await server.list<Schemas["Command"]>("/commands");
    assert.deepEqual(sent?.target, { group: "x200", except: { devices: ["ac-2"] } });
  },
);

scenario("a list breaks down by two fields, and a share leads to its devices", async (page) => {
  await signIn(page, server, { role: "viewer" });
  await page.goto("/devices");
  await field(page, "Break down by").selectOption("attributes.model");
  await field(page, "And by").selectOption("feeder");
  await link(page.getByRole("row", { name: "X200 F-0" }), "2").click();
  await page.getByRole("heading", { name: "2 devices" }).waitFor();
  assert.equal(await field(page, "Query").inputValue(), 'attributes.model == "X200" and feeder == "F-0"');
});

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import type { Schemas } from "../src/api/client";
import { button, field, link, sees, settled, signIn } from "./browser";
import { Device } from "./device";
import { Server, until } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.demo(24));

const csv = (text: string) => ({ name: "new.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

const emergencies = async () =>
  (await server.list<Schemas["Command"]>("/commands")).filter(
    ({ name, priority }) => name === "shed" && priority === "emergency",
  );

scenario("the demo's link opens an overview that has a day of history", async (page) => {
  await page.goto(/As an administrator: +(\S+)/.exec(server.output)?.[1] ?? "");
  await sees(page.getByRole("group", { name: "Devices online" }), /^24$/);
  await sees(page.getByRole("group", { name: "Fleet load" }), /\d\skW/);
  await page.getByRole("img", { name: "Fleet load and mean indoor temperature" }).waitFor();
  await link(page, /^cedar/).waitFor();
  await link(page, "price-check").waitFor();
  await until("a day of history", async () => {
    const { points } = await server.call<Schemas["Trend"]>("GET /rollups/trend");
    return points.filter(({ load_kw }) => load_kw).length > 200;
  });

  await button(page, "°F").click();
  await sees(page.getByRole("group", { name: "Indoor temperature", exact: true }), /^7\d\.\d\s°F$/);
});

// This comes before any other shed, whose homes an event would leave alone.
scenario("an event is previewed, scheduled, changed and canceled", async (page) => {
  await signIn(page, server, { role: "operator" });
  await page.goto("/events/new");
  await field(page, "Reduce load by (kW)").fill("5000");
  await sees(page, "The fleet falls short of this by");
  await field(page, "Reduce load by (kW)").fill("10");
  await button(page, "Schedule the event").click();

  await page.getByRole("group", { name: "Commands" }).getByRole("link").first().click();
  await link(page, "Peak reduction").click(); // the command's sender

  await button(page, "Change or extend").click();
  await field(page, "Reduce load by (kW)").fill("12");
  await button(page, "Save").click();
  await sees(page.getByRole("group", { name: "Asked for" }), "12.0 kW");
  await button(page, "Cancel the event").click();
  await button(page, "Stop").click();
  await sees(page, /^Canceled$/);
});

scenario("a broadcast goes once, is answered, and is changed, extended and canceled from any page", async (page) => {
  await server.call("PATCH /devices/ac-0002", { exempt: true });
  const late = await Device.enroll(server, { id: "late" });
  await signIn(page, server, { role: "operator", rights: ["emergencies"] });
  const dialog = page.getByRole("dialog");
  const send = button(dialog, "Send to 24 devices");

  await button(page, "Emergency broadcast").click();
  for (const [name, count] of Object.entries({ Online: 23, Offline: 1, Exempt: 1 })) {
    await sees(dialog.getByRole("group", { name }), new RegExp(`^${count}$`));
  }
  assert(await send.isDisabled(), "it can be sent without typing");
  await field(dialog, "Type shed to confirm").fill("shed");
  await send.dblclick();
  await sees(dialog, "23 of 24 answered");
  await late.publish("replies", { id: (await late.receive("shed")).id, status: "succeeded" });
  await sees(dialog, "24 of 24 answered");
  await button(dialog, "Done").click();
  const [first, ...repeats] = await emergencies();
  assert.deepEqual(repeats, []);

  await link(page, "Cluster").click();
  const banner = page.getByRole("region", { name: "Emergencies in force" });
  await button(banner, "Change").click();
  await field(dialog, "Temperature (°C)").fill("28");
  await confirmShed(page);
  await sees(banner, "hold 28.0 °C");

  await button(banner, "Extend").click();
  await confirmShed(page);
  const [extended] = await emergencies();
  assert.equal(Date.parse(extended?.ends_at ?? "") - Date.parse(first?.ends_at ?? ""), 3_600_000);
  await banner.locator(`a[href$="${extended?.id ?? ""}"]`).waitFor();

  await button(banner, "Cancel").click();
  await button(dialog, "Withdraw").click();
  await banner.waitFor({ state: "detached" });
  assert(!(await emergencies()).some(({ in_force }) => in_force));
});

async function confirmShed(page: Page) {
  await field(page, "Type shed to confirm").fill("shed");
  await button(page, /^Send to/).click();
  await button(page, "Done").click();
}

scenario("a job is written, tested, scheduled, run and compared with its last version", async (page) => {
  await signIn(page, server);
  await page.goto("/jobs/new");
  const editor = page.getByRole("textbox", { name: "Script" });
  async function rewrite(script: string) {
    await editor.press("ControlOrMeta+A");
    await editor.press("Backspace");
    await page.keyboard.insertText(script);
  }
  await field(page, "Name").fill("roll-call");

  await rewrite("return nowhere");
  await page.locator(".cm-lint-marker-error").waitFor();
  await rewrite("");
  await editor.pressSequentially("fleet.Neigh");
  await page.getByRole("option", { name: "Neighborhood(id)" }).waitFor();

  const script = `sent := fleet.Neighborhood("elm").Send("report_state", nil)\nlog.Info("called the roll")\nreturn sent.Total`;
  await rewrite(script);
  await button(page, "Test").click();
  await sees(page.getByRole("group", { name: "Result" }), /^3$/);
  await sees(page.getByRole("group", { name: "Log" }), "called the roll");
  await sees(page.getByRole("group", { name: "Commands that would go" }), "Neighborhood elm");

  await field(page, "Cron").fill("0 30 14 ? * 2");
  await field(page, "Time zone").fill("Asia/Tokyo");
  await sees(page, "At 14:30, only on Monday");
  await page
    .getByRole("listitem")
    .filter({ hasText: /^Mon.*14:30:00 GMT\+9/ })
    .nth(4)
    .waitFor();

  const asked = page.waitForEvent("dialog").then((question) => question.dismiss());
  await link(page, "Overview").click();
  await asked;
  await field(page, "Cron").fill("* * * * * ?");
  await button(page, "Save").click();
  await sees(page.getByRole("group", { name: "Runs" }), "Succeeded");
  await button(page, "Stop").click();
  await button(page, "Start").waitFor();

  await link(page, "Edit").click();
  await rewrite(script.replace("called the roll", "asked by hand"));
  await button(page, "Save").click();
  await link(page, "Versions").click();
  await sees(page.locator(".cm-deletedChunk"), "called the roll");

  await button(page, "Run now").click();
  await sees(page.getByRole("dialog"), "Report state");
  await button(page.getByRole("dialog"), "Run now").click();
  await sees(page.getByRole("group", { name: "Log" }), "asked by hand");
  await link(page, "Report state").click();
  await sees(page, "3 of 3 answered");
});

scenario("an import shows faults by row, then a preview, and hands out keys that work", async (page) => {
  await signIn(page, server, { role: "operator" });
  await page.goto("/devices/import");
  const choose = (rows: string) => field(page, "File").setInputFiles(csv(`id,rated_kw\n${rows}`));

  await choose("000123,3.5\nnew-2,3 tons\n");
  await sees(page.getByRole("row", { name: /^3 / }), /rated_kw is "3 tons"/);

  await choose("000123,3.5\nnew-2,3\nac-0003,9\n");
  await sees(page.getByRole("row", { name: "ac-0003" }), "Updated");
  await assert.rejects(server.call("GET /devices/new-2"));
  await button(page, "Import 3 changes").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save the keys").click()]);
  const key = /^000123,(.+)$/m.exec(await readFile(await download.path(), "utf8"))?.[1] ?? "";

  await link(page, "Fleet").click();
  await field(page, "Search").fill("00012");
  await sees(page, /^1 device$/);
  await link(page, "000123").click();
  await sees(page, "This device has never connected.");
  await new Device(server, "000123", key).publish("telemetry", { temperature: 21.5 });
  await sees(page.getByRole("group", { name: "Temperature", exact: true }), "21.5 °C");
});

scenario("devices are let in by a code and by the allow list", async (page) => {
  await signIn(page, server, { role: "operator" });
  const dialog = page.getByRole("dialog");
  await page.goto(await Device.askForCode(server, "by-code"));
  await button(dialog, "Find the device").click();
  await field(dialog, "Housing unit").fill("elm-99");
  await button(dialog, "Enroll").click();
  await link(page, "elm-99").waitFor();

  await page.goto("/devices/allow-list");
  await button(page, "Import a list").click();
  const claim = { id: "by-list", secret: "what-the-factory-gave-it" };
  await field(dialog, "File").setInputFiles(csv(`id,secret\n${claim.id},${claim.secret}\n`));
  await sees(dialog.getByRole("group", { name: "New" }), /^1$/);
  await button(dialog, "Import").click();
  await sees(page.getByRole("row", { name: claim.id }), "Waiting");
  await fetch(`${server.url}/device/v1/provision`, { method: "POST", body: JSON.stringify(claim) });
  await sees(page.getByRole("row", { name: claim.id }), "Claimed");
});

scenario("a command is sent again to the devices that failed, and to no others", async (page) => {
  const jammed = await Device.enroll(server, { id: "jammed", neighborhood: "oak" });
  await signIn(page, server, { role: "operator" });
  await link(page, "Commands").click();
  await button(page, "New command").click();
  await field(page, "Send to").selectOption("neighborhood");
  await field(page, "Name of the neighborhood").fill("oak");
  await button(page, "Send to 4 devices").click();
  await link(page, "See each device").click();

  await jammed.publish("replies", {
    id: (await jammed.receive("report_state")).id,
    status: "failed",
    reason: "the relay is stuck",
  });
  await sees(page, "the relay is stuck");
  await button(page, "Send again to 1").click();
  await button(page, "Send to 1 device").click();
  assert.deepEqual((await jammed.receive("report_state")).target, { devices: ["jammed"] });
});

scenario("a shed that was withdrawn cannot be sent again", async (page) => {
  const stuck = await Device.enroll(server, { id: "stuck" });
  const shed = { name: "shed", params: { offset_c: 2 }, target: { devices: ["stuck", "ac-0003"] }, for: "1h" };
  const { id } = await server.call<Schemas["Command"]>("POST /commands", shed);
  await stuck.publish("replies", { id, status: "failed" });
  await signIn(page, server, { role: "operator" });
  await page.goto(`/commands/${id}`);
  await button(page, "Send again to 1").waitFor();
  await server.call(`POST /commands/${id}/cancel`);
  await button(page, "Send again to 1").waitFor({ state: "detached" });
});

scenario("a rollout is paused and resumed by hand", async (page) => {
  await signIn(page, server, { role: "operator" });
  await link(page, "Commands").click();
  await button(page, "New command").click();
  await field(page, "Send to").selectOption("all");
  await field(page, "Roll out in stages").check();
  await button(page, /^Send to \d+ devices/).click();
  await link(page, "See each device").click();
  await sees(page, /^Held \d+$/);
  await button(page, "Pause").click();
  await button(page, "Resume").click();
  await button(page, "Abort").click();
  await button(page.getByRole("dialog"), "Abort").click();
  await sees(page, "Aborted");
});

scenario("a shed's page says what it gave", async (page) => {
  const meter = await Device.enroll(server, { id: "meter" });
  const hour = 3_600_000;
  const history = Array.from({ length: 22 * 5 }, (_, i) => ({
    time: new Date(Date.now() - (24 * Math.floor(i / 5) + (i % 5) - 1) * hour).toISOString(),
    power_kw: 3,
  }));
  await meter.publish("telemetry", history.slice(2));
  const order = { name: "shed", params: { duty_percent: 30 }, target: { device: "meter" }, for: "1h" };
  const shed = await server.call<Schemas["Command"]>("POST /commands", order);
  await meter.publish("replies", { id: shed.id, status: "succeeded" });
  await meter.publish("telemetry", { time: shed.created_at, power_kw: 1 });

  await signIn(page, server, { role: "viewer" });
  await page.goto(`/commands/${shed.id}`);
  await sees(page.getByRole("group", { name: "Delivered", exact: true }), /^2(\.0+)?\skW$/);
  await server.call("DELETE /devices/meter");
});

scenario("an invited viewer chooses a password, signs in, and is offered no control", async (page) => {
  await signIn(page, server);
  await page.goto("/admin/users");
  await button(page, "Invite").click();
  await field(page, "Name").fill("vera");
  await button(page, "Make the link").click();
  const invitation = await page.getByRole("group", { name: "The link for vera" }).innerText();

  await page.goto(invitation);
  await field(page, "Choose a password").fill("a long enough phrase");
  await button(page, "Continue").click();
  await button(page, "Your account").click();
  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  await field(page, "Name").fill("vera");
  await field(page, "Password").fill("a long enough phrase");
  await button(page, "Sign in").click();

  await link(page, "Jobs").click();
  await link(page, "price-check").waitFor();
  await settled(page);
  assert.equal(await page.getByRole("button", { name: /Emergency|Run now|Stop/, disabled: false }).count(), 0);

  await server.call("PATCH /users/vera", { disabled: true });
  await button(page, "Sign in").waitFor();
});

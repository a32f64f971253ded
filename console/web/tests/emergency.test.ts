import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import type { Schemas } from "../src/api/client";
import { button, desktop, field, inWindow, link, sees, signIn, type Access } from "./browser";
import { Device } from "./device";
import { Server, until } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.demo(3));
await server.call("POST /scheduler/pause"); // the demo's jobs send sheds of their own

type Command = Schemas["Command"];

const [inAsh, inCedar] = ["ac-0001", "ac-0003"];
const dispatcher: Access = { role: "operator", rights: ["emergencies"] };
const shed = { name: "shed", params: { target_c: 27, resume_within: "0s" }, priority: "emergency", for: "1h" };

const send = (order: object) => server.call<Command>("POST /commands", { target: { all: true }, ...order });
const banner = (page: Page) => page.getByRole("region", { name: "Emergencies in force" });
const dialog = (page: Page) => page.getByRole("dialog");

/** What a simulated unit reports once it has had all that was sent to it so far. */
async function reading(device: string) {
  const { created_at } = await send({ name: "report_state", target: { device } });
  return until(`a reading of ${device}`, async () =>
    (await server.list<{ shedding: boolean; state: string }>(`/devices/${device}/readings?from=${created_at}`)).at(-1),
  );
}

const resumed = (device: string) => until(`${device} to resume`, async () => !(await reading(device)).shedding);

/** Signs in with every view at the stream's fast pace, which spares two seconds for each change made elsewhere. */
async function watchAs(page: Page, access: Access) {
  await page.routeWebSocket(/\/stream$/, (socket) => {
    const upstream = socket.connectToServer();
    socket.onMessage((request) => upstream.send(request.toString().replaceAll('"fast":false', '"fast":true')));
  });
  await signIn(page, server, access);
}

async function prepare(page: Page, control: string, entries: Record<string, string> = {}) {
  await button(banner(page), control).click();
  for (const [label, value] of Object.entries(entries)) await field(dialog(page), label).fill(value);
  await field(page, "Type shed to confirm").fill("shed");
  await button(page, /^Send to/).waitFor();
}

async function confirm(page: Page) {
  await button(page, /^Send to/).click();
  await button(page, "Done").click();
}

scenario("no dialog acts on an emergency that someone else has changed meanwhile", async (first) => {
  const browser = first.context().browser() ?? assert.fail();
  await inWindow(browser, server, desktop, async (second) => {
    const original = await send(shed);
    await Promise.all([watchAs(first, dispatcher), watchAs(second, dispatcher)]);

    await prepare(first, "Extend", { "Extend by": "30 min" });
    await prepare(second, "Change", { "Temperature (°C)": "31" });
    await confirm(second);
    await button(first, /^Send to/).click();
    await sees(dialog(first).getByRole("alert"), "has been replaced by operator-");
    await sees(dialog(first), "is Shed: hold 31.0 °C");
    await button(first, "Go on with the replacement").click();
    await confirm(first);
    const [extended, ...others] = await server.list<Command>("/emergencies");
    assert.deepEqual([extended?.params, others], [{ target_c: 31, resume_within: "0s" }, []]);
    assert.equal(Date.parse(extended?.ends_at ?? "") - Date.parse(original.ends_at ?? ""), 1_800_000);
    const { shedding, state } = await reading(inAsh);
    assert.deepEqual([shedding, state], [true, "idle"]);

    for (const page of [first, second])
      await banner(page)
        .locator(`a[href$="${extended?.id ?? ""}"]`)
        .waitFor();
    await button(banner(first), "Cancel").click();
    await prepare(second, "Extend");
    await confirm(second);
    await button(first, "Withdraw").click();
    const [latest] = await server.list<Command>("/emergencies");
    await sees(dialog(first).getByRole("alert"), latest?.id ?? assert.fail());
    assert((await reading(inAsh)).shedding);

    await banner(second)
      .locator(`a[href$="${latest?.id ?? ""}"]`)
      .waitFor();
    await prepare(second, "Change", { "Temperature (°C)": "29" });
    await button(first, "Go on with the replacement").click();
    await button(first, "Go on with the replacement").waitFor({ state: "detached" });
    await button(first, "Withdraw").click();
    await resumed(inAsh);
    await button(second, /^Send to/).click();
    await sees(dialog(second).getByRole("alert"), "has been canceled by operator-");
    assert(!(await reading(inAsh)).shedding);

    await first.goto(`/commands/${extended?.id ?? ""}`);
    await sees(first, /Replaced by operator-/);
    await link(first, "Its replacement").click();
    await sees(first, /Canceled by operator-/);
  });
});

async function tabTo(page: Page, control: Locator) {
  await control.waitFor();
  await until("the focus", async () => {
    if (await control.evaluate((element) => element === document.activeElement)) return true;
    await page.keyboard.press("Tab");
  });
}

async function press(page: Page, control: Locator) {
  await tabTo(page, control);
  await page.keyboard.press("Enter");
}

async function confirmByKeyboard(page: Page) {
  await tabTo(page, field(page, "Type shed to confirm"));
  await page.keyboard.type("shed");
  await press(page, button(page, /^Send to/));
  await press(page, button(page, "Done"));
}

scenario(
  "by keyboard alone, an emergency is sent, extended past a restored neighborhood, and canceled",
  async (page) => {
    await watchAs(page, dispatcher);
    await press(page, button(page, "Emergency broadcast"));
    await confirmByKeyboard(page);
    assert((await reading(inCedar)).shedding);

    await send({ name: "restore", params: { resume_within: "0s" }, target: { neighborhood: "cedar" } });
    await resumed(inCedar);
    await sees(banner(page), "Still for 2 devices in ash and birch; 1 device in cedar let go");
    await press(page, button(banner(page), "Extend"));
    await confirmByKeyboard(page);
    assert.deepEqual([(await reading(inAsh)).shedding, (await reading(inCedar)).shedding], [true, false]);

    const [extended] = await server.list<Command>("/emergencies");
    await banner(page)
      .locator(`a[href$="${extended?.id ?? ""}"]`)
      .waitFor();
    await press(page, button(banner(page), "Cancel"));
    await press(page, button(page, "Withdraw"));
    await sees(page.getByRole("region", { name: "Devices returning" }), /2 devices returning, by \d/);
    await banner(page).waitFor({ state: "detached" });
  },
);

scenario("an emergency for later is not in force, and once canceled has not finished", async (page) => {
  const { id } = await send({ ...shed, starts_at: new Date(Date.now() + 8 * 3_600_000) });
  await watchAs(page, { role: "operator" });
  await page.goto(`/commands/${id}`);
  const coming = page.getByRole("region", { name: "Emergencies to come" });
  await sees(coming, "Emergency scheduled from");
  await sees(page.getByRole("main"), "3 of 3 answered");
  await sees(field(page, "Deliveries"), "Accepted");
  assert.equal(await page.getByText("In force").count(), 0);
  assert.equal(await page.getByText(/^(Succeeded|What it gave)/).count(), 0);
  assert(await button(coming, "Cancel").isDisabled());
  await coming.getByText("Needs the right “emergencies”.").first().waitFor({ state: "attached" });

  await server.call(`POST /commands/${id}/cancel`);
  await sees(page, /Canceled by .* before its start/);
  await sees(field(page, "Deliveries"), "Accepted");
  await field(page, "Cancels").waitFor();
  assert.equal(await page.getByText(/^(Finished|Succeeded)$/).count(), 0);
});

scenario("the banner of an emergency in waves tells whom it has reached", async (page) => {
  const { id } = await send({ ...shed, rollout: { waves: [25], pause: "10m" } });
  await watchAs(page, dispatcher);
  await sees(banner(page), "So far for 1 device");
  await server.call(`POST /commands/${id}/abort`);
  await sees(banner(page), /2 devices in .* never reached · 1 of 1 answered/);
  await server.call(`POST /commands/${id}/cancel`);
});

scenario("a stopped rollout stays on the overview, and once aborted shows what went out", async (page) => {
  const box = await Device.enroll(server, { id: "box" });
  await Device.enroll(server, { id: "other-box" });
  const rollout = { waves: [25, 50, 75], max_failed_percent: 0 };
  const { id } = await send({ name: "flash", target: { devices: ["ac-0001", "ac-0002", "ac-0003"] }, rollout });
  const dump = await send({ name: "dump", target: { device: "box" } });
  for (let i = 0; i < 26; i++) await send({ name: "blink", target: { device: "other-box" } });
  await watchAs(page, { role: "operator" });
  await sees(page.getByRole("listitem").filter({ hasText: "flash" }), "Stopped");

  await server.call(`POST /commands/${id}/abort`);
  await page.goto(`/commands/${id}`);
  await sees(page, "1 of 3 devices");
  await sees(page, "Never sent 2");
  assert.deepEqual(await page.getByRole("list", { name: "Waves" }).locator(".reached").allInnerTexts(), ["25%"]);

  await box.publish("replies", { id: dump.id, status: "succeeded", result: "log ".repeat(25_000) });
  await page.goto(`/commands/${dump.id}`);
  await sees(page, "100,002 characters");
  assert((await field(page, "Deliveries").innerText()).length < 300);
});

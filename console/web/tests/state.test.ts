import { button, field, phone, sees, signIn } from "./browser";
import { Device } from "./device";
import { Server } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.start("serve"));
const unit = await Device.enroll(server, { id: "ac-1", housing_unit: "elm-1" });
await Device.enroll(server, { id: "ac-boxed" });

scenario(
  "a resident's page shows what the unit is set to, through partial readings, a reconnect and a refusal",
  async (page) => {
    await unit.publish("telemetry", { temperature: 25, humidity: 40, target_c: 24, mode: "cool", firmware: "2.10" });
    await unit.publish("telemetry", { humidity: 41 });
    await signIn(page, server, { role: "resident", housing_unit: "elm-1", since: "2020-01-01T00:00:00Z" });
    await button(page, "°C").tap();
    await sees(page, "41% humidity");
    await sees(page, "25.0 °C");

    await button(page, "Warmer").tap();
    const accepted = await unit.receive("set_target");
    await unit.publish("telemetry", { target_c: 24 }); // as a unit does that is back, before it reads its mail
    await unit.publish("replies", { id: accepted.id, status: "succeeded" });
    await sees(page, "The device has your settings.");
    await sees(field(page, "Set point"), "24.5 °C");

    await unit.publish("telemetry", { target_c: 27 });
    await sees(page, "The device reports settings other than your last.");
    await button(page, "Cooler").tap();
    await unit.publish("replies", { id: (await unit.receive("set_target")).id, status: "declined", reason: "locked" });
    await sees(page, "did not take effect: locked");
    await sees(field(page, "Set point"), "27.0 °C");
  },
  phone,
);

scenario("staff see a device's state, what was left out of it, and who never connected", async (page) => {
  await unit.publish("telemetry", { log: "x".repeat(2000) });
  await signIn(page, server, { role: "viewer" });
  await page.goto("/devices/id/ac-1/state");
  await sees(page.getByRole("group", { name: "State" }).last(), "2.10");
  await sees(page, "log is only in the readings, since its value is too large.");

  await page.goto("/");
  await page.getByRole("link", { name: "1 never connected" }).click();
  await sees(page, "1 device");
  await sees(page.getByRole("row", { name: "ac-boxed" }), "Never connected");
});

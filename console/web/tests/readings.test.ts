import assert from "node:assert/strict";
import type { Schemas } from "../src/api/client";
import { sees, signIn } from "./browser";
import { Device } from "./device";
import { Server } from "./server";
import { suite } from "./suite";

const { server, scenario } = await suite(Server.start("serve"));

scenario("what firmware sent is shown to the digit, and figures say what they rest on", async (page) => {
  const big = "12123731000000000123";
  const device = await Device.enroll(server, { id: "meter", rated_kw: 5 });
  await device.publish("telemetry", `{"age":3000,"temperature":-127,"power_kw":"1.2","register":${big}}`);
  const sent = await server.call<Schemas["Command"]>("POST /commands", {
    name: "report_state",
    target: { device: device.id },
  });
  await device.publish("replies", `{"id":"${sent.id}","status":"succeeded","result":{"register":${big}}}`);

  await signIn(page, server);
  await sees(page, "1.2 kW is stale");
  await sees(page, "These figures rest on old readings");

  await page.goto("/devices/id/meter");
  await sees(page, big);
  await sees(page, "Implausible values in 1 reading are stored");
  assert.doesNotMatch(await page.getByRole("group", { name: "Temperature", exact: true }).innerText(), /\d/);

  await page.goto(`/commands/${sent.id}`);
  await sees(page, big);
});

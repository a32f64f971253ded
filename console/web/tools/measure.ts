// Prints the size of the first load, and how long a reply takes to reach the screen.
import { setTimeout as pause } from "node:timers/promises";
import type { Schemas } from "../src/api/client";
import { desktop, firstLoad, inWindow, launch, settled } from "../tests/browser";
import { Device } from "../tests/device";
import { Server } from "../tests/server";

const replies = 30;

const [server, browser] = await Promise.all([Server.start("serve"), launch()]);
const devices = await Promise.all(Array.from({ length: replies }, (_, i) => Device.enroll(server, { id: `ac-${i}` })));
const { id } = await server.call<Schemas["Command"]>("POST /commands", { name: "report_state", target: { all: true } });

await inWindow(browser, server, desktop, async (page) => {
  console.log(`first load: ${(await firstLoad(page, server)).bytes} bytes`);

  await page.goto(`/commands/${id}`);
  await settled(page);
  const times: number[] = [];
  for (const device of devices) {
    await pause(250 * Math.random()); // or each reply would meet the stream at the same point of its round
    const began = performance.now();
    await device.publish("replies", { id, status: "succeeded" });
    await page.waitForFunction(
      (text) => document.body.innerText.includes(text),
      `${times.length + 1} of ${replies} answered`,
    );
    times.push(Math.round(performance.now() - began));
  }
  times.sort((a, b) => a - b);
  console.log(`reply to screen: median ${times[replies / 2] ?? 0} ms, worst ${Math.max(...times)} ms, of ${replies}`);
});
await Promise.all([browser.close(), server.remove()]);

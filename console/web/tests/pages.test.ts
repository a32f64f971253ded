import assert from "node:assert/strict";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { desktop, firstLoad, phone } from "./browser";
import { Server } from "./server";
import { suite } from "./suite";
import { furnish, tour } from "./tour";

const { server, scenario } = await suite(Server.demo(24));
const pages = await furnish(server);

async function seriousFaults(page: Page, options: axe.RunOptions): Promise<string[]> {
  const { violations } = await page.evaluate((options) => (window as unknown as { axe: typeof axe }).axe.run(options), {
    ...options,
    resultTypes: ["violations" as const],
  });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id} in ${html}`));
}

scenario("axe finds nothing serious on any page, light or dark, and each fits a phone", async (page) => {
  const faults: string[] = [];
  const wear = (theme: string) => page.evaluate((theme) => (document.documentElement.dataset.theme = theme), theme);
  await tour(page, server, pages, async (name) => {
    await page.evaluate(axe.source);
    const light = await seriousFaults(page, {});
    await wear("dark");
    await page.setViewportSize(phone.viewport);
    const dark = await seriousFaults(page, {
      runOnly: ["color-contrast", "button-name", "link-name", "scrollable-region-focusable"],
    });
    const overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
    faults.push(
      ...[...light, ...dark, ...(overflows ? ["wider than a phone"] : [])].map((fault) => `${name}: ${fault}`),
    );
    await wear("light");
    await page.setViewportSize(desktop.viewport);
  });
  assert.deepEqual(faults, []);
});

scenario("the first load is under 150 KB, and comes from the binary alone", async (page) => {
  const { urls, bytes } = await firstLoad(page, server);
  assert.deepEqual(
    urls.filter((url) => !url.startsWith(server.url)),
    [],
  );
  assert(bytes > 50_000 && bytes < 150_000, `it is ${bytes} bytes`);
});

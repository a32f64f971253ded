// Saves a picture of every view of the demo, light and dark, on a desktop and on a phone, in bin/screenshots.
import { join } from "node:path";
import { desktop, inWindow, launch, phone } from "../tests/browser";
import { Server } from "../tests/server";
import { furnish, tour } from "../tests/tour";

const folder = join(import.meta.dirname, "../../../bin/screenshots");

const [server, browser] = await Promise.all([Server.demo(1000), launch()]);
const pages = await furnish(server);
await inWindow(browser, server, desktop, (page) =>
  tour(page, server, pages, async (name) => {
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      for (const [screen, { viewport }] of Object.entries({ phone, desktop })) {
        await page.setViewportSize(viewport);
        await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${screen}.png`) });
      }
    }
  }),
);
await Promise.all([browser.close(), server.remove()]);

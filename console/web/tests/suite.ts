import { after, test } from "node:test";
import type { BrowserContextOptions, Page } from "playwright-core";
import { desktop, inWindow, launch } from "./browser";
import type { Server } from "./server";

type Scenario = (name: string, work: (page: Page) => Promise<void>, options?: BrowserContextOptions) => void;

/** Gives a file's tests one server and one browser, and each of them a window of its own. */
export async function suite(starting: Promise<Server>): Promise<{ server: Server; scenario: Scenario }> {
  const [server, browser] = await Promise.all([starting, launch()]);
  after(() => Promise.all([browser.close(), server.remove()]));
  return {
    server,
    scenario(name, work, options = desktop) {
      test(name, () => inWindow(browser, server, options, work));
    },
  };
}

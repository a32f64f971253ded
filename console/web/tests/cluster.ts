import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Api, until } from "./server";

const cwd = join(import.meta.dirname, "../../..");

/** What make cluster-demo runs: three nodes behind a balancer, on PostgreSQL and ZooKeeper, with simulated devices. */
export async function startCluster(devices: number): Promise<{ api: Api; stop: () => Promise<void> }> {
  const child = spawn(join(cwd, "bin/cluster-demo"), ["--devices", String(devices)], { cwd });
  process.once("exit", () => child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text: Buffer) => (output += text.toString()));
  const [, url = "", token = ""] = await until("the cluster", () => {
    if (child.exitCode !== null) throw new Error(`the cluster stopped: ${output}`);
    return /KINGFLEET_URL=(\S+) KINGFLEET_TOKEN=(\S+)\n/.exec(output);
  });
  async function stop() {
    if (child.kill()) await once(child, "exit");
  }
  return { api: new Api(url, token), stop };
}

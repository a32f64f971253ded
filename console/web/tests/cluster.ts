import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { Api, until } from "./server";

const cwd = join(import.meta.dirname, "../../..");

/** What make cluster-demo runs: three nodes behind a balancer, on PostgreSQL and ZooKeeper, with simulated devices. */
export async function startCluster(devices: number): Promise<{ api: Api; stop: () => Promise<void> }> {
  const program = join(cwd, "bin/cluster-demo");
  const build = ["build", "-o", program, "./cmd/kingfleet/internal/demo/cluster"];
  await promisify(execFile)("go", build, { cwd, env: { ...process.env, CGO_ENABLED: "0" } });

  const child = spawn(program, ["--devices", String(devices)], { cwd });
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

import type { Schemas } from "../api/client";
import { link } from "../format/text";

/** Names what an alert is about, and the page that says more. */
export function subjectOf({ device, job, job_id, run_id }: Schemas["Alert"]): { children: string; href: string } {
  if (device) return { children: device, href: link`/devices/id/${device}/trace` };
  return { children: job, href: run_id ? link`/jobs/runs/${run_id}` : link`/jobs/${job_id}` };
}

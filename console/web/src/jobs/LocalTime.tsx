import type { Schemas } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { link } from "../format/text";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Table, type Column } from "../ui/Table";
import type { Job } from "./JobControls";
import { ZonedTime } from "./ZonedTime";

const columns: Column<Schemas["JobZone"]>[] = [
  ["Time zone", ({ zone }) => zone],
  ["Next run", ({ zone, next_run_at }) => <ZonedTime time={next_run_at} zone={zone} />],
  ["Devices", ({ devices }) => decimal(devices), "figures"],
];

/** Shows when a job in local time reaches whom, and whom it does not. */
export function LocalTime({ job: { zones = [], devices_without_zone: without = 0 } }: { job: Job }) {
  return (
    <Card title="Local time">
      {without > 0 && (
        <Notice tone="warn">
          No scheduled run reaches {counted(without, "device")} of the target, for want of a time zone.{" "}
          <a href={link`/devices?where=${"not has(time_zone)"}`}>List all devices with none</a>
        </Notice>
      )}
      <Table label="Time zones" rows={zones} columns={columns} empty="No device of the target has a time zone." />
    </Card>
  );
}

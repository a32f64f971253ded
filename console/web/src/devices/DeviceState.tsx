import { address, type Schemas } from "../api/client";
import { useLive } from "../api/live";
import { Badge } from "../ui/Badge";
import { Ago } from "../ui/Figures";
import { Loaded, Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Table, type Column } from "../ui/Table";
import type { Reading } from "./period";

type Field = Schemas["ReportedField"];

export const useDeviceState = (id: string) => useLive(address("/devices/{id}/state", { path: { id } }));

/** Gives the usable values as one reading, with the time of the latest. */
export function merged(reported: Record<string, Field> = {}): Reading | undefined {
  const fields = Object.entries(reported);
  const latest = Math.max(...fields.map(([, { time }]) => Date.parse(time)));
  const usable = fields.filter(([, field]) => !field.implausible).map(([name, { value }]) => [name, value]);
  return fields.length
    ? ({ ...Object.fromEntries(usable), time: new Date(latest).toISOString() } as Reading)
    : undefined;
}

const columns: Column<[string, Field]>[] = [
  ["Field", ([name]) => name],
  [
    "Value",
    ([, { value, implausible }]) => (
      <span class="row">
        {typeof value === "string" ? value : JSON.stringify(value)}
        {implausible && <Badge tone="warn">Implausible</Badge>}
      </span>
    ),
  ],
  ["Reported", ([, { time }]) => <Ago time={time} />, "figures"],
];

const reasons: Record<Schemas["DroppedField"]["reason"], string> = {
  name_too_long: "its name is too long",
  value_too_large: "its value is too large",
  too_many_fields: "the device has too many fields",
};

export function DeviceState({ id }: { id: string }) {
  return (
    <Card title="State" note="The last value of each field, whichever reading had it.">
      <Loaded from={useDeviceState(id)}>
        {({ reported, dropped = [], incomplete }) => (
          <>
            {incomplete && <Notice tone="warn">This may be out of date: some readings have yet to be read.</Notice>}
            {dropped.map(({ field, reason }) => (
              <Notice key={field} tone="warn">
                {field} is only in the readings, since {reasons[reason]}.
              </Notice>
            ))}
            <Table label="State" rows={Object.entries(reported)} columns={columns} empty="It has reported nothing." />
          </>
        )}
      </Loaded>
    </Card>
  );
}

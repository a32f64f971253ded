import type { ComponentChildren } from "preact";
import { draftOf, type Binding } from "../ui/draft";
import { AreaField, SelectField, TemperatureField, TextField } from "../ui/Fields";
import type { Params } from "./describe";
import { actions, shapes, type Order } from "./order";

const fields: Record<keyof Params, (binding: Binding<string>) => ComponentChildren> = {
  target_c: (binding) => <TemperatureField required label="Temperature" {...binding} />,
  offset_c: (binding) => <TemperatureField required difference label="Raise by" {...binding} />,
  duty_percent: (binding) => <TextField required type="number" label="Most time on (%)" {...binding} />,
  ceiling_c: (binding) => <TemperatureField label="Cool anyway at" placeholder="Default" {...binding} />,
  resume_within: (binding) => <TextField label="Resume within" placeholder="30m" {...binding} />,
  report_interval: (binding) => <TextField required label="Report every" {...binding} />,
  mode: (binding) => (
    <SelectField<string> label="Mode" options={{ cool: "Cool", fan: "Fan", off: "Off" }} {...binding} />
  ),
};

const { hold, raise, cycle, custom } = actions;

/** The server refuses an end on any other action. */
const timedActions = { hold, raise, cycle, custom } as typeof actions;

export function OrderFields({ value, onChange, timed }: Binding<Order> & { timed?: boolean }) {
  const { bind } = draftOf(value, onChange);
  const [, ...params] = value.action === "custom" ? [] : shapes[value.action];
  return (
    <>
      <SelectField label="Action" options={timed ? timedActions : actions} {...bind("action")} />
      {params.length > 0 && <div class="fields">{params.map((param) => fields[param](bind(param)))}</div>}
      {value.action === "custom" && (
        <>
          <TextField required code label="Command name" {...bind("name")} />
          <AreaField label="Parameters (JSON)" {...bind("params")} />
        </>
      )}
    </>
  );
}

export function DurationField(props: Binding<string> & { label: string; required?: boolean }) {
  return <TextField hint="Such as 45m or 1h30m." suggestions={["15m", "30m", "1h", "2h", "4h"]} {...props} />;
}

import type { ComponentChildren } from "preact";
import { temperature } from "../format/numbers";
import { milliseconds, span } from "../format/time";
import { draftOf, type Binding } from "../ui/draft";
import { AreaField, SelectField, TemperatureField, TextField, type TextProps } from "../ui/Fields";
import type { Params } from "./describe";
import { useLimits } from "./limits";
import { actions, shapes, type Order } from "./order";

const fields: Record<keyof Params, (binding: Binding<string>) => ComponentChildren> = {
  target_c: (binding) => <TemperatureField required label="Temperature" {...binding} />,
  offset_c: (binding) => <TemperatureField required difference label="Raise by" {...binding} />,
  duty_percent: (binding) => <TextField required type="number" label="Most time on (%)" {...binding} />,
  ceiling_c: (binding) => <CeilingField label="Cool anyway at" placeholder="Default" {...binding} />,
  resume_within: (binding) => <ReturnField label="Resume within" placeholder="30m" {...binding} />,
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

const lengths = ["15m", "30m", "1h", "2h", "4h"];

/** longest is in milliseconds. */
export function DurationField({ longest, hint = "Such as 45m or 1h30m.", ...props }: TextProps & { longest?: number }) {
  const suggestions = lengths.filter((length) => milliseconds(length) <= (longest ?? Infinity));
  const limit = longest === undefined ? "" : longest > 0 ? ` At most ${span(longest)}.` : " The limit leaves no room.";
  return <TextField hint={[hint, limit]} suggestions={suggestions} {...props} />;
}

export function ReturnField({ hint = "", ...props }: TextProps) {
  const limits = useLimits();
  return <DurationField hint={hint} longest={limits && milliseconds(limits.resume_within)} {...props} />;
}

export function CeilingField({ hint, ...props }: TextProps) {
  const most = useLimits()?.ceiling_c;
  return <TemperatureField max={most} hint={[hint, most && ` At most ${temperature(most)}.`]} {...props} />;
}

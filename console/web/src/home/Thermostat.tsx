import { Minus, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { answer, api, type Schemas } from "../api/client";
import { HumidityChart, TemperatureChart } from "../devices/ReadingCharts";
import { numberIn, since, textIn, useReadings } from "../devices/period";
import { decimal, fromCelsius, temperature, toCelsius } from "../format/numbers";
import { unit } from "../format/preferences";
import { label } from "../format/text";
import { hour } from "../format/time";
import { State } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Segments } from "../ui/Choices";
import { Ago } from "../ui/Figures";
import { Loaded } from "../ui/Notice";
import { Card } from "../ui/Page";
import { useSetting } from "./setting";
import { UnitNotice } from "./UnitNotice";

type Device = Schemas["HomeDevice"];
type Mode = keyof typeof modes;

const modes = { cool: "Cool", fan: "Fan", off: "Off" };
const [coldest, warmest, usual] = [16, 32, 24];

export function Thermostat({ device }: { device: Device }) {
  const { id, latest } = device;
  const humidity = numberIn(latest, "humidity");
  const notes = [label(textIn(latest, "state") ?? ""), humidity !== undefined && `${decimal(humidity)}% humidity`];
  return (
    <>
      <Card
        title={id}
        actions={<State of={device.deactivated ? "deactivated" : device.online ? "online" : "offline"} />}
      >
        {device.notice && <UnitNotice notice={device.notice} />}
        <div class="now">
          <strong>{temperature(numberIn(latest, "temperature"))}</strong>
          <span class="muted">
            {latest
              ? [...notes.filter(Boolean).map((note) => `${note} · `), <Ago time={latest.time} />]
              : "It has not reported yet."}
          </span>
        </div>
        {!device.deactivated && <Controls device={device} />}
      </Card>
      <Past id={id} />
    </>
  );
}

/** Steps by half a degree Celsius or a whole one Fahrenheit. */
function nudge(celsius: number, steps: number): number {
  const step = unit.value === "°C" ? 0.5 : 1;
  const degrees = (Math.round(fromCelsius(celsius) / step) + steps) * step;
  return Math.min(warmest, Math.max(coldest, toCelsius(degrees)));
}

function Controls({ device }: { device: Device }) {
  const params = { path: { id: device.id } };
  const last = (name: string) => device.commands.find((command) => command.name === name);

  // A reading that is newer than the last command wins, since the unit may have been set by hand.
  function settled<T>(reported: T | undefined, command: string, accepted: T | null): T | undefined {
    const newer = Date.parse(device.latest?.time ?? "") > Date.parse(last(command)?.created_at ?? "");
    return (newer ? (reported ?? accepted) : (accepted ?? reported)) ?? undefined;
  }

  const target = useSetting(
    "target_c",
    settled(numberIn(device.latest, "target_c"), "set_target", device.target_c),
    last("set_target"),
    (target_c) => answer(api.PUT("/home/devices/{id}/target", { params, body: { target_c } })),
  );
  const mode = useSetting(
    "mode",
    settled(textIn(device.latest, "mode"), "set_mode", device.mode),
    last("set_mode"),
    (mode) => answer(api.PUT("/home/devices/{id}/mode", { params, body: { mode: mode as Mode } })),
  );
  const refusal = target.refusal ?? mode.refusal;
  const waiting = device.online ? "Waiting for the device…" : "Waiting for the device to come back online…";

  return (
    <>
      <div class="dial">
        <Button icon={Minus} label="Cooler" onClick={() => target.choose(nudge(target.value ?? usual, -1))} />
        <div>
          <span class="muted small">Set point</span>
          <output aria-label="Set point">{temperature(target.value)}</output>
        </div>
        <Button icon={Plus} label="Warmer" onClick={() => target.choose(nudge(target.value ?? usual, 1))} />
      </div>
      <div class="modes">
        <Segments<string> label="Mode" options={modes} value={mode.value ?? ""} onChange={mode.choose} />
      </div>
      <p class="answer muted small" role="status">
        {target.pending || mode.pending
          ? waiting
          : refusal
            ? `The last change did not take effect: ${refusal}.`
            : device.commands.length > 0 && "The device has your settings."}
      </p>
    </>
  );
}

function Past({ id }: { id: string }) {
  const [hours, setHours] = useState<keyof typeof periods>("6h");
  const [period, setPeriod] = useState(() => since(6 * hour));
  const readings = useReadings(id, period, "/home/devices/{id}/readings");
  function choose(chosen: typeof hours) {
    setHours(chosen);
    setPeriod(since(parseInt(chosen) * hour));
  }
  return (
    <Card title="History" actions={<Segments label="Period" options={periods} value={hours} onChange={choose} />}>
      <Loaded from={readings}>
        {(data) => [
          <TemperatureChart readings={data} height={170} />,
          data.length > 0 && <HumidityChart readings={data} />,
        ]}
      </Loaded>
    </Card>
  );
}

const periods = { "6h": "6 h", "24h": "Day", "168h": "Week" };

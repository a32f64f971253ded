import { useState } from "preact/hooks";
import { counted } from "../format/numbers";
import { json } from "../format/text";
import { day, fromInput, hour, toInput } from "../format/time";
import { Badge } from "../ui/Badge";
import { Chart } from "../ui/Chart";
import { Segments } from "../ui/Choices";
import { SelectField, TextField } from "../ui/Fields";
import { Facts } from "../ui/Figures";
import { Empty, Loaded, Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { HumidityChart, TemperatureChart, timesOf, valuesOf } from "./ReadingCharts";
import { lastValues, numberIn, since, useReadings, type Period, type Reading } from "./period";

const lengths = { "6 h": 6 * hour, "24 h": day, "7 days": 7 * day, "30 days": 30 * day, Custom: 0 };
const choices = Object.fromEntries(Object.keys(lengths).map((name) => [name, name])) as Record<
  keyof typeof lengths,
  string
>;

export function Readings({ id }: { id: string }) {
  const [choice, setChoice] = useState<keyof typeof lengths>("6 h");
  const [period, setPeriod] = useState<Period>(() => since(lengths[choice]));
  const readings = useReadings(id, period);

  function choose(chosen: keyof typeof lengths) {
    setChoice(chosen);
    if (lengths[chosen]) setPeriod(since(lengths[chosen]));
  }

  return (
    <Card title="Readings" actions={<Segments label="Period" options={choices} value={choice} onChange={choose} />}>
      {choice === "Custom" && (
        <div class="fields">
          <TextField
            type="datetime-local"
            label="From"
            value={toInput(period.from)}
            onChange={(from) => setPeriod({ ...period, from: fromInput(from) ?? period.from })}
          />
          <TextField
            type="datetime-local"
            label="To"
            value={period.to ? toInput(period.to) : ""}
            onChange={(to) => setPeriod({ ...period, to: fromInput(to) })}
          />
        </div>
      )}
      <Loaded from={readings}>
        {(data) => (data.length ? <Charts readings={data} /> : <Empty>Nothing was reported in this period.</Empty>)}
      </Loaded>
    </Card>
  );
}

const charted = ["temperature", "target_c", "humidity", "power_kw", "seq"];

function Charts({ readings }: { readings: Reading[] }) {
  const has = (field: string) => readings.some((reading) => numberIn(reading, field) !== undefined);
  const others = Object.keys(lastValues(readings) ?? {}).filter((field) => !charted.includes(field) && has(field));
  const [chosen, setChosen] = useState<string>();
  const other = chosen && others.includes(chosen) ? chosen : others[0];
  const times = timesOf(readings);
  const implausible = readings.filter((reading) => reading.implausible).length;
  return (
    <>
      {implausible > 0 && (
        <Notice tone="warn">
          Implausible values in {counted(implausible, "reading")} are stored, and not charted.
        </Notice>
      )}
      {has("temperature") && <TemperatureChart readings={readings} height={200} />}
      {has("power_kw") && (
        <Chart
          label="Power over time"
          height={130}
          times={times}
          series={[
            { name: "Power", quantity: "power", color: "blue", style: "steps", values: valuesOf(readings, "power_kw") },
          ]}
        />
      )}
      {has("humidity") && <HumidityChart readings={readings} />}
      {other && (
        <>
          <SelectField<string>
            label="Another field"
            options={Object.fromEntries(others.map((name) => [name, name]))}
            value={other}
            onChange={setChosen}
          />
          <Chart
            label={`${other} over time`}
            height={160}
            times={times}
            series={[{ name: other, quantity: "number", color: "blue", values: valuesOf(readings, other) }]}
          />
        </>
      )}
      <h3>Last reading</h3>
      <Facts of={asSent(readings.at(-1))} />
    </>
  );
}

function asSent(reading: Reading | undefined) {
  const { implausible, ...fields } = reading ?? {};
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [
      name,
      [implausible?.includes(name) && <Badge tone="warn">Implausible</Badge>, " ", <code>{json(value)}</code>],
    ]),
  );
}

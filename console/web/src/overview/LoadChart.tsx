import { useState } from "preact/hooks";
import { address, type Schemas } from "../api/client";
import { useLive } from "../api/live";
import { fromCelsius } from "../format/numbers";
import { milliseconds } from "../format/time";
import { Chart } from "../ui/Chart";
import { Segments } from "../ui/Choices";
import { Loaded } from "../ui/Notice";
import { Card } from "../ui/Page";

const periods = { "1h": "1 h", "6h": "6 h", "24h": "24 h", "168h": "7 days" };

export function LoadChart({ current }: { current?: Schemas["Rollup"] }) {
  const [period, setPeriod] = useState<keyof typeof periods>("24h");
  const trend = useLive(address("/rollups/trend", { query: { hours: parseInt(period) } }));
  return (
    <Card
      title="Fleet load and indoor temperature"
      actions={<Segments label="Period" options={periods} value={period} onChange={setPeriod} />}
    >
      <Loaded from={trend}>
        {({ points: closed, step }) => {
          const newer = current && Date.parse(current.end) > Date.parse(closed.at(-1)?.time ?? "1970");
          const tip = newer
            ? [
                {
                  time: current.end,
                  load_kw: current.power_kw?.sum ?? null,
                  temperature: current.temperature?.mean ?? null,
                },
              ]
            : [];
          const points = [...closed, ...tip];
          return (
            <Chart
              label="Fleet load and mean indoor temperature over time"
              height={262}
              step={milliseconds(step)}
              times={points.map(({ time }) => Date.parse(time))}
              series={[
                {
                  name: "Load",
                  quantity: "power",
                  color: "blue",
                  style: "area",
                  values: points.map((point) => point.load_kw),
                },
                {
                  name: "Indoor temperature",
                  quantity: "degrees",
                  color: "orange",
                  values: points.map((point) => (point.temperature === null ? null : fromCelsius(point.temperature))),
                },
              ]}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}

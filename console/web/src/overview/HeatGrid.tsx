import { useState } from "preact/hooks";
import { address, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { missing, percent, power, temperature } from "../format/numbers";
import { link } from "../format/text";
import { clock } from "../format/time";
import { Segments } from "../ui/Choices";
import { Empty, Loaded } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Pager } from "../ui/Table";
import "./overview.css";

type Rollup = Schemas["Rollup"];

/** What a tile's color can stand for, and the values at which it takes the next color. */
const measures = {
  cooling: {
    bands: [0.2, 0.4, 0.6, 0.75, 0.9],
    show: (share?: number) => (share === undefined ? missing : `${percent(share)} cooling`),
  },
  temperature: { bands: [23, 24, 25, 26.5, 28], show: (celsius?: number) => temperature(celsius) },
};

type Measure = keyof typeof measures;

export function HeatGrid() {
  const [scope, setScope] = useState<"neighborhood" | "feeder">("neighborhood");
  const [measure, setMeasure] = useState<Measure>("cooling");
  const groups = usePaged(address("/rollups/latest", { query: { scope } }), 240);
  const end = groups.data?.items[0]?.end;
  return (
    <Card
      title="Heat grid"
      note={end && `Averages for the window that ended at ${clock(end)}`}
      actions={
        <>
          <Segments
            label="Color by"
            options={{ cooling: "Cooling", temperature: "Temperature" }}
            value={measure}
            onChange={setMeasure}
          />
          <Segments
            label="Group by"
            options={{ neighborhood: "Neighborhoods", feeder: "Feeders" }}
            value={scope}
            onChange={setScope}
          />
        </>
      }
    >
      <Loaded from={groups}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty>No device in a {scope} has reported lately.</Empty>
          ) : (
            <>
              <ul class={items.length > 12 ? "heat dense" : "heat"}>
                {items.map((group) => (
                  <Tile key={group.name} group={group} measure={measure} />
                ))}
              </ul>
              <Key measure={measure} />
            </>
          )
        }
      </Loaded>
      <Pager list={groups} />
    </Card>
  );
}

function Tile({ group, measure }: { group: Rollup; measure: Measure }) {
  const { name = "", scope } = group;
  const { bands, show } = measures[measure];
  const other = measure === "cooling" ? "temperature" : "cooling";
  const mean = group[measure]?.mean;
  return (
    <li>
      <a
        href={link`/devices?${scope}=${name}`}
        class={mean === undefined ? undefined : `heat-${bands.filter((band) => mean >= band).length}`}
      >
        <span>{name}</span>
        <strong>{show(mean)}</strong>
        <span class="small">
          {power(group.power_kw?.sum)} · {measures[other].show(group[other]?.mean)}
        </span>
      </a>
    </li>
  );
}

function Key({ measure }: { measure: Measure }) {
  const { bands, show } = measures[measure];
  return (
    <p class="heat-key muted small">
      <span>Under {show(bands[0])}</span>
      {[0, ...bands].map((_, band) => (
        <i class={`heat-${band}`} />
      ))}
      <span>Over {show(bands.at(-1))}</span>
    </p>
  );
}

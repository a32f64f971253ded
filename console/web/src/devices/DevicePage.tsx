import { Pencil, Send } from "lucide-preact";
import { useState } from "preact/hooks";
import { address, type Schemas } from "../api/client";
import { useLive } from "../api/live";
import { Composer } from "../commands/Composer";
import { Desired } from "../configurations/Desired";
import { decimal, power, temperature } from "../format/numbers";
import { label, link } from "../format/text";
import { hour } from "../format/time";
import { Button, Needs } from "../ui/Button";
import { Tabs } from "../ui/Choices";
import { open } from "../ui/Dialog";
import { Ago, Facts, Figure, Moment } from "../ui/Figures";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { DeviceStatus, housingUnitLink } from "./DevicesPage";
import { History, Mailbox, Trace, useTrace } from "./History";
import { DeviceAccess } from "./KeyControls";
import { EditDialog } from "./Profile";
import { Readings } from "./Readings";
import { lastValues, numberIn, since, useReadings } from "./period";

type Device = Schemas["Device"];

export function DevicePage({ id, tab }: { id: string; tab?: string }) {
  const live = useLive(address("/devices/{id}", { path: { id } }));
  const here = link`/devices/id/${id}`;
  const View =
    (tab === "mailbox" && Mailbox) || (tab === "history" && History) || (tab === "trace" && Trace) || Readings;
  return (
    <Loaded from={live}>
      {(device) => (
        <Page
          title={device.id}
          parent={["Devices", "/devices"]}
          badges={<DeviceStatus device={device} />}
          actions={<Controls device={device} />}
        >
          <Present device={device} />
          <Tabs
            label="Device"
            links={{ Readings: here, Mailbox: `${here}/mailbox`, History: `${here}/history`, Trace: `${here}/trace` }}
          />
          <div class="split">
            <div class="stack">
              <View id={id} />
            </div>
            <div class="stack">
              <About device={device} />
              <Desired id={id} />
              <Card title="Access">
                <DeviceAccess device={device} />
              </Card>
            </div>
          </div>
        </Page>
      )}
    </Loaded>
  );
}

function Controls({ device }: { device: Device }) {
  const target = { device: device.id };
  return (
    <Needs value="operate">
      <Button onClick={() => open(<Composer target={target} action="set_target" />)}>Set point</Button>
      <Button onClick={() => open(<Composer target={target} action="set_mode" />)}>Mode</Button>
      <Button kind="primary" icon={Send} onClick={() => open(<Composer target={target} />)}>
        Send a command
      </Button>
    </Needs>
  );
}

function Present({ device }: { device: Device }) {
  const [period] = useState(() => since(2 * hour));
  const readings = useReadings(device.id, period).data;
  const trace = useTrace(device.id).data?.items;
  const last = lastValues(readings);

  if (readings && trace && !last) {
    const seen = device.online || trace.some(({ kind }) => kind !== "refused");
    const why = trace.length
      ? "Its trace shows why it was refused."
      : "Commands wait in its mailbox until they expire.";
    return (
      <Notice tone="warn">
        {seen ? "This device has reported nothing in the last two hours." : `This device has never connected. ${why}`}
      </Notice>
    );
  }
  const humidity = numberIn(last, "humidity");
  const setPoint = numberIn(last, "target_c");
  return (
    <div class="figure-row">
      <Figure name="Temperature" value={temperature(numberIn(last, "temperature"))}>
        {setPoint !== undefined && `Set to ${temperature(setPoint)}`}
      </Figure>
      <Figure name="Humidity" value={humidity === undefined ? undefined : `${decimal(humidity)}%`} />
      <Figure name="Power" value={power(numberIn(last, "power_kw"))} />
      <Figure name="State" value={typeof last?.state === "string" ? label(last.state) : undefined}>
        Reported <Ago time={last?.time} />
      </Figure>
    </div>
  );
}

function About({ device }: { device: Device }) {
  const peers = (field: "neighborhood" | "feeder" | "gateway") =>
    device[field] && <a href={link`/devices?${field}=${device[field]}`}>{device[field]}</a>;
  return (
    <Card
      title="Details"
      actions={
        <Button needs="operate" icon={Pencil} label="Edit" onClick={() => open(<EditDialog device={device} />)} />
      }
    >
      <Facts
        of={{
          "Housing unit": housingUnitLink(device.housing_unit),
          Neighborhood: peers("neighborhood"),
          Feeder: peers("feeder"),
          Gateway: peers("gateway"),
          "Time zone": device.time_zone,
          "Rated power": device.rated_kw ? power(device.rated_kw) : undefined,
          Tags: device.tags.join(", "),
          Enrolled: <Moment time={device.enrolled_at} />,
          Node: device.node,
          Slot: device.slot,
          "Scale unit": device.scale_unit,
        }}
      />
      {Object.keys(device.attributes).length > 0 && [<h3>Attributes</h3>, <Facts of={device.attributes} />]}
    </Card>
  );
}

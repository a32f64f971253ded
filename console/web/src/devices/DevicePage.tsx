import { Pencil, Send } from "lucide-preact";
import { address, type Schemas } from "../api/client";
import { useLive } from "../api/live";
import { Composer } from "../commands/Composer";
import { Desired } from "../configurations/Desired";
import { decimal, power, temperature } from "../format/numbers";
import { label, link } from "../format/text";
import { Button, Needs } from "../ui/Button";
import { Tabs } from "../ui/Choices";
import { open } from "../ui/Dialog";
import { Ago, Facts, Figure, Moment } from "../ui/Figures";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { DeviceState, merged, useDeviceState } from "./DeviceState";
import { DeviceStatus, housingUnitLink } from "./DevicesPage";
import { History, Mailbox, Trace, useTrace } from "./History";
import { DeviceAccess } from "./KeyControls";
import { EditDialog } from "./Profile";
import { Readings } from "./Readings";
import { numberIn } from "./period";

type Device = Schemas["Device"];

export function DevicePage({ id, tab }: { id: string; tab?: string }) {
  const live = useLive(address("/devices/{id}", { path: { id } }));
  const here = link`/devices/id/${id}`;
  const View =
    (tab === "state" && DeviceState) ||
    (tab === "mailbox" && Mailbox) ||
    (tab === "history" && History) ||
    (tab === "trace" && Trace) ||
    Readings;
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
            links={{
              Readings: here,
              State: `${here}/state`,
              Mailbox: `${here}/mailbox`,
              History: `${here}/history`,
              Trace: `${here}/trace`,
            }}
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
  const state = useDeviceState(device.id).data;
  const trace = useTrace(device.id).data?.items;
  const last = merged(state?.reported);

  if (state && trace && !last) {
    const why = trace.length
      ? "Its trace shows why it was refused."
      : "Commands wait in its mailbox until they expire.";
    return (
      <Notice tone="warn">
        {device.last_seen ? "This device has reported nothing." : `This device has never connected. ${why}`}
      </Notice>
    );
  }
  // Each value may be of another reading, and one from last week must not pass for the present.
  const age = (field: string) =>
    last?.[field] !== undefined && (
      <>
        Reported <Ago time={state?.reported[field]?.time} />
      </>
    );
  const humidity = numberIn(last, "humidity");
  const setPoint = numberIn(last, "target_c");
  return (
    <div class="figure-row">
      <Figure name="Temperature" value={temperature(numberIn(last, "temperature"))}>
        {setPoint !== undefined && `Set to ${temperature(setPoint)} · `}
        {age("temperature")}
      </Figure>
      <Figure name="Humidity" value={humidity === undefined ? undefined : `${decimal(humidity)}%`}>
        {age("humidity")}
      </Figure>
      <Figure name="Power" value={power(numberIn(last, "power_kw"))}>
        {age("power_kw")}
      </Figure>
      <Figure name="State" value={typeof last?.state === "string" ? label(last.state) : undefined}>
        {age("state")}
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
          "Last seen": device.last_seen && <Moment time={device.last_seen} />,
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

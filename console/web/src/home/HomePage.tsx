import { Plus } from "lucide-preact";
import { AccountButton } from "../account/AccountButton";
import { address } from "../api/client";
import { useLive } from "../api/live";
import { useActivationLink } from "../devices/activation";
import { Brand } from "../shell/Brand";
import { Preferences, StaleBanner } from "../shell/Status";
import { Button } from "../ui/Button";
import { open } from "../ui/Dialog";
import { Empty, Loaded } from "../ui/Notice";
import { Page } from "../ui/Page";
import { AddDevice } from "./AddDevice";
import "./home.css";
import { OptedOut, Returning, ShedNotice } from "./ShedNotice";
import { Thermostat } from "./Thermostat";

/** All that a resident sees, at whatever address. */
export default function HomePage() {
  const home = useLive(address("/home"));
  useActivationLink(AddDevice);
  return (
    <>
      <header class="masthead">
        <div class="topbar">
          <Brand />
          <Preferences />
          <AccountButton />
        </div>
        <StaleBanner />
      </header>
      <main class="narrow">
        <Page
          title="Your home"
          summary={home.data?.housing_unit}
          actions={
            <Button icon={Plus} onClick={() => open(<AddDevice />)}>
              Add a device
            </Button>
          }
        >
          <Loaded from={home}>
            {({ devices, sheds, returning, opted_out_until }) => (
              <>
                {sheds.map((shed) => !shed.opted_out && <ShedNotice key={shed.id} shed={shed} />)}
                {returning && <Returning {...returning} />}
                {opted_out_until && (
                  <OptedOut until={opted_out_until} emergency={sheds.some((shed) => shed.emergency)} />
                )}
                {devices.map((device) => (
                  <Thermostat key={device.id} device={device} />
                ))}
                {devices.length === 0 && <Empty>No device yet. Add yours with the code that it shows.</Empty>}
              </>
            )}
          </Loaded>
        </Page>
      </main>
    </>
  );
}

import { Siren } from "lucide-preact";
import { useLocation } from "preact-iso/router";
import { useLayoutEffect } from "preact/hooks";
import { AccountButton } from "../account/AccountButton";
import { Broadcast } from "../commands/Broadcast";
import { EmergencyBanner } from "../commands/EmergencyBanner";
import { HoldBanner } from "../commands/HoldBanner";
import { Button } from "../ui/Button";
import { close, open } from "../ui/Dialog";
import { Sidebar } from "./Sidebar";
import { Preferences, Pulse, StaleBanner } from "./Status";
import { Views } from "./Views";

/** What surrounds every page of an operator. */
export function ControlRoom() {
  const { path } = useLocation();
  useLayoutEffect(close, [path]);
  return (
    <div class="shell">
      <a class="unseen" href="#content">
        Skip to content
      </a>
      <Sidebar />
      <div>
        <header class="masthead">
          <div class="topbar">
            <Pulse />
            <Preferences />
            <AccountButton />
            <Button needs="emergency" kind="danger" icon={Siren} onClick={() => open(<Broadcast />)}>
              <span>
                Emergency<span class="minor"> broadcast</span>
              </span>
            </Button>
          </div>
          <StaleBanner />
          <HoldBanner />
          <EmergencyBanner />
        </header>
        <main id="content" tabIndex={-1}>
          <Views />
        </main>
      </div>
    </div>
  );
}

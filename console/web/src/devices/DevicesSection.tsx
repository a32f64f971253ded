import type { ComponentChildren } from "preact";
import { can } from "../account/session";
import { Tabs } from "../ui/Choices";
import { Page } from "../ui/Page";

export function DevicesSection({ actions, children }: { actions?: ComponentChildren; children: ComponentChildren }) {
  const enrollment = {
    Import: "/devices/import",
    "Allow list": "/devices/allow-list",
    Activation: "/devices/activation",
  };
  return (
    <Page title="Devices" actions={actions}>
      <Tabs
        label="Devices"
        links={{ Fleet: "/devices", ...(can("operate") && enrollment), Gateways: "/devices/gateways" }}
      />
      {children}
    </Page>
  );
}

import type { ComponentChildren } from "preact";
import { can } from "../account/session";
import { Tabs } from "../ui/Choices";
import { Page } from "../ui/Page";

export function AdminSection({ children }: { children: ComponentChildren }) {
  const links = {
    Alerts: "/admin",
    ...(can("administer") && { Users: "/admin/users" }),
    Tokens: "/admin/tokens",
    ...(can("script") && { Secrets: "/admin/secrets" }),
    ...(can("administer") && { "Audit log": "/admin/audit" }),
  };
  return (
    <Page title="Administration">
      <Tabs label="Administration" links={links} />
      {children}
    </Page>
  );
}

import { address, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { json, label } from "../format/text";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { AdminSection } from "./AdminSection";

const columns: Column<Schemas["Secret"]>[] = [
  ["Name", ({ name }) => <strong>{name}</strong>],
  ["Kind", ({ kind }) => label(kind), "minor"],
  [
    "In a script",
    ({ name, kind }) => <code>{`${kind === "database" ? "db.Open" : "secrets.Get"}(${json(name)})`}</code>,
  ],
];

export function SecretsPage() {
  return (
    <AdminSection>
      <Card title="Secrets" note="What scripts may use by name. The values are never shown.">
        <Notice>
          Secrets live in each node's configuration, and never in the store. To add or change one, edit{" "}
          <code>script_secret</code> or <code>script_database</code> in the file of every node, and restart it.
        </Notice>
        <PagedTable
          label="Secrets"
          list={usePaged(address("/secrets"))}
          columns={columns}
          empty="This node has no secrets."
        />
      </Card>
    </AdminSection>
  );
}

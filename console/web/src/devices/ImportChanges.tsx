import type { Schemas } from "../api/client";
import { decimal, missing } from "../format/numbers";
import { label } from "../format/text";
import { Badge } from "../ui/Badge";
import { Table, type Column } from "../ui/Table";

type Updated = Schemas["UpdatedDevice"];
type Created = Schemas["CreatedDevice"];

const mostListed = 100;

/** An edit's values as text, by the names of their fields. */
function valuesOf({ exempt, tags, attributes, ...plain }: Updated["old"]): [name: string, text: string][] {
  const values = { exempt: exempt === undefined ? undefined : exempt ? "Yes" : "No", ...plain, tags: tags?.join(", ") };
  return [
    ...Object.entries(values).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[label(name), String(value || "")]],
    ),
    ...Object.entries(attributes ?? {}),
  ];
}

function Values({ device }: { device: Updated }) {
  const next = valuesOf(device.new);
  return (
    <>
      {valuesOf(device.old).map(([name, old], i) => (
        <div>
          <span class="muted">{name}:</span> {old || missing} → {next[i]?.[1] || missing}
        </div>
      ))}
    </>
  );
}

function Kind({ device }: { device: Updated | Created }) {
  if (!("new" in device)) return <Badge tone="good">{device.exempt ? "New, exempt" : "New"}</Badge>;
  if (device.new.exempt === undefined) return <Badge>Updated</Badge>;
  return device.new.exempt ? <Badge tone="busy">Exemption begins</Badge> : <Badge tone="bad">Exemption ends</Badge>;
}

const columns: Column<Updated | Created>[] = [
  ["Device", ({ id }) => id],
  ["Change", (device) => <Kind device={device} />],
  ["Old and new", (device) => "new" in device && <Values device={device} />],
];

/** Lists what an import changes, exemptions first. */
export function ImportChanges({ updated, created = [] }: { updated: Updated[]; created?: Created[] }) {
  const exemptions = updated.filter((device) => device.new.exempt !== undefined);
  const rows = [
    exemptions,
    created.filter(({ exempt }) => exempt),
    updated.slice(exemptions.length),
    created.filter(({ exempt }) => !exempt),
  ].flatMap<Updated | Created>((group) => group.slice(0, mostListed));
  const unlisted = created.length + updated.length - rows.length;
  return (
    <>
      <Table label="Changes" rows={rows} columns={columns} empty="The fleet already matches this file." />
      {unlisted > 0 && <p class="muted">And {decimal(unlisted)} more.</p>}
    </>
  );
}

import { address, type Arguments, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { decimal, percent } from "../format/numbers";
import { useFilters } from "../ui/Choices";
import { SelectField } from "../ui/Fields";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { optionsOf } from "./ConditionBuilder";
import { narrowed } from "./language";
import { useQueryFields } from "./suggestions";

type Filter = NonNullable<Arguments<"/devices.csv">["query"]>;
type Share = Schemas["DeviceShare"];

/** Counts the devices of a list by the fields that the URL names. */
export function Breakdown({ of: filter }: { of: Filter }) {
  const [{ by = "", and_by = "" }, choose] = useFilters();
  const known = useQueryFields().flatMap(({ name, kind }) => (kind === "time" ? [] : name));
  const options = { "": "Nothing", ...optionsOf([...known, by, and_by].filter(Boolean)) };
  return (
    <Card>
      <div class="filters">
        <SelectField<string> label="Break down by" options={options} value={by} onChange={(by) => choose({ by })} />
        {by && (
          <SelectField<string>
            label="And by"
            options={options}
            value={and_by}
            onChange={(and_by) => choose({ and_by })}
          />
        )}
      </div>
      {by && <Shares filter={filter} by={and_by && and_by !== by ? [by, and_by] : [by]} />}
    </Card>
  );
}

function Shares({ filter, by }: { filter: Filter; by: string[] }) {
  const shares = usePaged(address("/breakdown", { query: { ...filter, by } }), 20);
  const listOf = ({ where }: Share) =>
    address("/devices", { query: { ...filter, where: narrowed(filter.where, where) } });
  const columns: Column<Share>[] = [
    ...by.map((name, place): Column<Share> => [name, ({ values }) => values[place] ?? <span class="muted">None</span>]),
    ["Devices", (share) => <a href={listOf(share)}>{decimal(share.devices)}</a>, "figures"],
    ["Share", ({ devices }) => percent(devices, shares.data?.total), "figures"],
  ];
  return <PagedTable label="Breakdown" list={shares} columns={columns} empty="There is nothing to count." />;
}

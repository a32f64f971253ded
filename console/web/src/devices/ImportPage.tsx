import { Download } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useAction } from "../api/action";
import { answer, api, type Schemas } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { label, sentence } from "../format/text";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Figure } from "../ui/Figures";
import { Loading, Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { Table, type Column } from "../ui/Table";
import { useLeaveGuard } from "../ui/unsaved";
import { DevicesSection } from "./DevicesSection";
import { asUpload, FileTrouble, noSource, SourceFields, type Source } from "./upload";

type Result = Schemas["ImportResult"];

export function ImportPage() {
  const [source, setSource] = useState(noSource);
  const [result, setResult] = useState<Result>();
  const [keysAtRisk, setKeysAtRisk] = useState(false);
  const { busy, error, run } = useAction();
  useLeaveGuard(keysAtRisk || (busy && result !== undefined));

  function send({ file, encoding }: Source, dry_run: boolean) {
    setSource({ file, encoding });
    if (dry_run) setResult(undefined);
    if (!file) return;
    run(async () => {
      const outcome = await answer(api.POST("/devices/import", asUpload(file, encoding, dry_run)));
      setResult(outcome);
      setKeysAtRisk(outcome.created.some(({ key }) => key));
    });
  }

  const locked = busy || keysAtRisk;
  const changes = result ? result.created.length + result.updated.length : 0;
  return (
    <DevicesSection>
      <Card title="Import a spreadsheet" note="Nothing changes until you have seen the preview.">
        <SourceFields
          hint="CSV, TSV or XLSX, with the columns id, housing_unit, neighborhood, feeder, gateway, rated_kw, exempt, tags and key. Only id is required."
          disabled={locked}
          value={source}
          onChange={(chosen) => send(chosen, true)}
        />
        {busy ? <Loading /> : <FileTrouble error={error} />}
      </Card>
      {result && (
        <Card
          title={result.dry_run ? "Preview" : "Imported"}
          actions={
            result.dry_run && (
              <Button kind="primary" disabled={busy || !changes} onClick={() => send(source, false)}>
                Import {counted(changes, "change")}
              </Button>
            )
          }
        >
          <Keys created={result.created} onSave={() => setKeysAtRisk(false)} />
          <Changes result={result} />
        </Card>
      )}
    </DevicesSection>
  );
}

/** Neither an id nor a key that the server makes holds anything that CSV must quote. */
function Keys({ created, onSave }: { created: Result["created"]; onSave: () => void }) {
  const rows = useMemo(() => created.flatMap(({ id, key }) => (key ? [`${id},${key}\n`] : [])), [created]);
  if (rows.length === 0) return null;
  function save() {
    const href = URL.createObjectURL(new Blob(["id,key\n", rows.join("")], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "keys.csv" }).click();
    onSave();
  }
  return (
    <Notice tone="warn">
      <div class="row apart">
        The server made {counted(rows.length, "key")}, and will not show them again.
        <Button kind="primary" icon={Download} onClick={save}>
          Save the keys
        </Button>
      </div>
    </Notice>
  );
}

const mostListed = 100;

const columns: Column<{ id: string; fields?: string[] }>[] = [
  ["Device", ({ id }) => id],
  ["Change", ({ fields }) => (fields ? <Badge tone="busy">Updated</Badge> : <Badge tone="good">New</Badge>)],
  ["Fields", ({ fields = [] }) => fields.map(label).join(", ")],
];

function Changes({ result: { created, updated, unchanged, notes, keys_ignored } }: { result: Result }) {
  const rows = [...updated.slice(0, mostListed), ...created.slice(0, mostListed)];
  const unlisted = created.length + updated.length - rows.length;
  return (
    <>
      <div class="figure-row">
        <Figure name="New" value={decimal(created.length)} />
        <Figure name="Updated" value={decimal(updated.length)} />
        <Figure name="Unchanged" value={decimal(unchanged)} />
      </div>
      {notes.map((note) => (
        <Notice>{sentence(note)}</Notice>
      ))}
      {keys_ignored.length > 0 && (
        <Notice tone="warn">
          The file has another key for {counted(keys_ignored.length, "enrolled device")}. Each keeps the one that it
          has.
        </Notice>
      )}
      <Table label="Changes" rows={rows} columns={columns} empty="The fleet already matches this file." />
      {unlisted > 0 && <p class="muted">And {decimal(unlisted)} more.</p>}
    </>
  );
}

import { Download } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { useAction } from "../api/action";
import { answer, api, type Schemas } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { sentence } from "../format/text";
import { Button } from "../ui/Button";
import { Figure } from "../ui/Figures";
import { Loading, Notice, Trouble } from "../ui/Notice";
import { Card } from "../ui/Page";
import { useLeaveGuard } from "../ui/unsaved";
import { DevicesSection } from "./DevicesSection";
import { ImportChanges } from "./ImportChanges";
import { asUpload, noSource, SourceFields, usePreview, type Source } from "./upload";

type Result = Schemas["ImportResult"];

const dryRun = (source: Source) => answer(api.POST("/devices/import", asUpload(source, { dry_run: true, undo: true })));

export function ImportPage() {
  const [source, setSource] = useState(noSource);
  const preview = usePreview(source, dryRun);
  const [imported, setImported] = useState<Result>();
  const [keysAtRisk, setKeysAtRisk] = useState(false);
  const { busy, error, run } = useAction();
  useLeaveGuard(keysAtRisk || busy);

  function choose(chosen: Source) {
    setSource(chosen);
    setImported(undefined);
  }
  async function send() {
    const outcome = await answer(api.POST("/devices/import", asUpload(source, { undo: true })));
    setImported(outcome);
    setKeysAtRisk(outcome.created.some(({ key }) => key));
  }

  const result = imported ?? preview.data;
  const changes = result ? result.created.length + result.updated.length : 0;
  return (
    <DevicesSection>
      <Card title="Import a spreadsheet" note="Nothing changes until you have seen the preview.">
        <SourceFields
          hint="CSV, TSV or XLSX, with the columns id, housing_unit, neighborhood, feeder, gateway, time_zone, rated_kw, exempt, tags and key. Only id is required."
          credential="key"
          disabled={busy || keysAtRisk}
          preview={preview}
          value={source}
          onChange={choose}
        />
      </Card>
      {result && (
        <Card
          title={imported ? "Imported" : "Preview"}
          actions={
            <>
              {result.undo && (
                <Button icon={Download} onClick={() => saveCSV("undo.csv", result.undo ?? "")}>
                  Undo file
                </Button>
              )}
              {!imported && (
                <Button kind="primary" disabled={busy || !changes} onClick={() => run(send)}>
                  Import {counted(changes, "change")}
                </Button>
              )}
            </>
          }
        >
          {busy ? <Loading /> : <Trouble error={error} />}
          <Keys created={result.created} onSave={() => setKeysAtRisk(false)} />
          <Changes result={result} />
        </Card>
      )}
    </DevicesSection>
  );
}

function saveCSV(name: string, text: string) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

/** Neither an id nor a key that the server makes holds anything that CSV must quote. */
function Keys({ created, onSave }: { created: Result["created"]; onSave: () => void }) {
  const rows = useMemo(() => created.flatMap(({ id, key }) => (key ? [`${id},${key}\n`] : [])), [created]);
  if (rows.length === 0) return null;
  function save() {
    saveCSV("keys.csv", `id,key\n${rows.join("")}`);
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

function Changes({ result: { created, updated, unchanged, notes, keys_ignored } }: { result: Result }) {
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
      <ImportChanges updated={updated} created={created} />
    </>
  );
}

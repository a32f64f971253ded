import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import { needing } from "../account/session";
import { useAction } from "../api/action";
import { answer, api, Failure, type Schemas } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { sentence } from "../format/text";
import { Button } from "../ui/Button";
import { Figure } from "../ui/Figures";
import { Loading, Notice, Trouble } from "../ui/Notice";
import { Card } from "../ui/Page";
import { useLeaveGuard } from "../ui/unsaved";
import { DevicesSection } from "./DevicesSection";
import { ImportChanges } from "./ImportChanges";
import { keysAfter, keysFile, makeKeys, type Keys } from "./keys";
import { asUpload, noSource, SourceFields, usePreview, type Source } from "./upload";

type Result = Schemas["ImportResult"];

const dryRun = (source: Source) => answer(api.POST("/devices/import", asUpload(source, { dry_run: true, undo: true })));

export function ImportPage() {
  const [source, setSource] = useState(noSource);
  const preview = usePreview(source, dryRun);
  const [imported, setImported] = useState<Result>();
  const [keys, setKeys] = useState<Keys>(new Map());
  const [keysAtRisk, setKeysAtRisk] = useState(false);
  const { busy, error, run } = useAction();
  useLeaveGuard(keysAtRisk || busy);

  function choose(chosen: Source) {
    setSource(chosen);
    setImported(undefined);
    if (chosen.choice !== source.choice) setKeys(new Map());
  }
  function saveKeys(keys: Keys) {
    saveCSV("keys.csv", keysFile(keys));
    setKeysAtRisk(false);
  }
  // The keys are saved first, so that no lost answer can leave a device enrolled whose key nobody has.
  async function send(plan: Result) {
    const made = makeKeys(plan, keys);
    if (Array.from(made.keys()).some((id) => !keys.has(id))) saveKeys(made);
    setKeys(made);
    const upload = asUpload(source, { undo: true }, made.size > 0 ? keysFile(made) : undefined);
    const outcome = await answer(api.POST("/devices/import", upload));
    setImported(outcome);
    setKeys(keysAfter(outcome, made));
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
          {...needing("operate")}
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
                <Button kind="primary" disabled={busy || !changes} onClick={() => run(() => send(result))}>
                  Import {counted(changes, "change")}
                </Button>
              )}
            </>
          }
        >
          {busy ? <Loading /> : <Trouble error={error} />}
          {error instanceof Failure && (error.status === 0 || error.status >= 500) && (
            <Notice tone="warn">
              The import may have taken effect. Import again to be sure; any keys stay the same.
            </Notice>
          )}
          {keys.size > 0 && (
            <Notice tone="warn">
              <div class="row apart">
                {keysAtRisk
                  ? "The fleet changed since the preview, so there are more keys. Save them again."
                  : `Keep keys.csv, which has ${counted(keys.size, "key")}. The server cannot show them.`}
                <Button icon={Download} onClick={() => saveKeys(keys)}>
                  Save the keys
                </Button>
              </div>
            </Notice>
          )}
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

import { useCallback } from "preact/hooks";
import { useAnswer } from "../api/action";
import { Failure, type Schemas } from "../api/client";
import type { Live } from "../api/live";
import { withoutFlags } from "../format/refusal";
import { draftOf, type Binding } from "../ui/draft";
import { CheckField, FileField, SelectField } from "../ui/Fields";
import { Loading, Notice, Trouble } from "../ui/Notice";
import { Table, type Column } from "../ui/Table";
import { ColumnFields, type Mapping } from "./ColumnFields";

export interface Source {
  file?: File;
  /** Counts the files chosen, as a mended one has the same name. */
  choice: number;
  encoding: string;
  mapping: Mapping;
  endExemptions: boolean;
}

export const noSource: Source = { choice: 0, encoding: "", mapping: [], endExemptions: false };

/** The arguments of a call that sends a file. A form carries its name, for the server's messages. */
export function asUpload(
  { file, encoding, mapping, endExemptions }: Source,
  query: { dry_run?: true; undo?: true },
  keys?: string,
) {
  const form = new FormData();
  if (keys) form.set("keys", new File([keys], "keys.csv"));
  if (file) form.set("file", file);
  const column = mapping.map(({ title, field }) => `${title}=${field}`);
  return {
    params: { query: { ...query, encoding, column, end_exemptions: endExemptions } },
    body: { file: file?.name ?? "" },
    bodySerializer: () => form,
  };
}

/** Makes a dry run whenever the source changes. */
export function usePreview<T>(source: Source, dryRun: (source: Source) => Promise<T>): Live<T> {
  const ask = useCallback(() => dryRun(source), [dryRun, source]);
  return useAnswer(source.file && source, ask);
}

const encodings = {
  "": "UTF-8 or UTF-16",
  "windows-1252": "Windows-1252",
  "iso-8859-1": "ISO 8859-1",
  macintosh: "Mac Roman",
};

interface SourceProps extends Binding<Source> {
  hint: string;
  disabled?: boolean;
  /** The field that only this kind of file has. */
  credential: "key" | "secret";
  preview: Live<{ columns: Schemas["Column"][] }>;
}

/** The file, how to read it, and what keeps it from being imported. */
export function SourceFields({ hint, disabled, credential, preview: { data, error }, value, onChange }: SourceProps) {
  const { bind } = draftOf(value, onChange);
  const refusal = error instanceof Failure ? error : undefined;
  const choose = (file?: File) => onChange({ ...noSource, file, encoding: value.encoding, choice: value.choice + 1 });
  return (
    <>
      <div class="split">
        <FileField label="File" hint={hint} disabled={disabled} onChange={choose} />
        <SelectField<string> label="Encoding" disabled={disabled} options={encodings} {...bind("encoding")} />
      </div>
      <ColumnFields
        key={value.choice}
        read={data?.columns ?? refusal?.titles.map((title) => ({ title, field: "" }))}
        credential={credential}
        disabled={disabled}
        {...bind("mapping")}
      />
      {value.file && !data && !error ? <Loading /> : <FileTrouble error={error} />}
      {(value.endExemptions || refusal?.message.includes("end_exemptions")) && (
        <CheckField
          label="Let this file end exemptions"
          hint="Those homes can then be shed."
          disabled={disabled}
          {...bind("endExemptions")}
        />
      )}
    </>
  );
}

const columns: Column<Schemas["Fault"]>[] = [
  ["Row", ({ row }) => row],
  ["What to mend", ({ reason }) => withoutFlags(reason)],
];

/** Shows a refused file's faults by row. */
function FileTrouble({ error }: { error?: Error }) {
  const faults = error instanceof Failure ? error.faults : [];
  if (!faults.some(({ row }) => row)) return <Trouble error={error} />;
  return (
    <>
      <Notice tone="bad">Nothing was imported. Mend these rows, and choose the file again.</Notice>
      <Table label="Faults" rows={faults} columns={columns} empty="" />
    </>
  );
}

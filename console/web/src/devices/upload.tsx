import { Failure, type Schemas } from "../api/client";
import { draftOf, type Binding } from "../ui/draft";
import { FileField, SelectField } from "../ui/Fields";
import { Notice, Trouble } from "../ui/Notice";
import { Table, type Column } from "../ui/Table";

export interface Source {
  file?: File;
  encoding: string;
}

export const noSource: Source = { encoding: "" };

/** The arguments of a call that sends a file. A form carries its name, for the server's messages. */
export function asUpload(file: File, encoding: string, dry_run: boolean) {
  const form = new FormData();
  form.set("file", file);
  return { params: { query: { dry_run, encoding } }, body: { file: file.name }, bodySerializer: () => form };
}

const encodings = {
  "": "UTF-8 or UTF-16",
  "windows-1252": "Windows-1252",
  "iso-8859-1": "ISO 8859-1",
  macintosh: "Mac Roman",
};

export function SourceFields({
  hint,
  disabled,
  value,
  onChange,
}: Binding<Source> & { hint: string; disabled: boolean }) {
  const { bind } = draftOf(value, onChange);
  return (
    <div class="split">
      <FileField label="File" hint={hint} disabled={disabled} onChange={bind("file").onChange} />
      <SelectField<string> label="Encoding" disabled={disabled} options={encodings} {...bind("encoding")} />
    </div>
  );
}

const columns: Column<Schemas["Fault"]>[] = [
  ["Row", ({ row }) => row],
  ["What to mend", ({ reason }) => reason],
];

/** Shows a refused file's faults by row. */
export function FileTrouble({ error }: { error?: Error }) {
  const faults = error instanceof Failure ? error.faults : [];
  if (!faults.some(({ row }) => row)) return <Trouble error={error} />;
  return (
    <>
      <Notice tone="bad">Nothing was imported. Mend these rows, and choose the file again.</Notice>
      <Table label="Faults" rows={faults} columns={columns} empty="" />
    </>
  );
}

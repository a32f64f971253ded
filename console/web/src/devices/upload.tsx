import { Failure, type Schemas } from "../api/client";
import { label } from "../format/text";
import { Notice, Trouble } from "../ui/Notice";
import { Table, type Column } from "../ui/Table";

/** The part of a call that sends a file, with its name for the server's messages. */
export function asForm(file: File) {
  const form = new FormData();
  form.set("file", file);
  return { body: { file: file.name }, bodySerializer: () => form };
}

export const encodings = {
  "": "UTF-8 or UTF-16",
  "windows-1252": "Windows-1252",
  "iso-8859-1": "ISO 8859-1",
  macintosh: "Mac Roman",
};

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

export const fieldNames = (fields: string[]) => fields.map(label).join(", ");

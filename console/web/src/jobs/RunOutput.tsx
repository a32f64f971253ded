import type { Schemas } from "../api/client";
import { describeCommand, describeTarget } from "../commands/describe";
import { decimal } from "../format/numbers";
import { json, label, link } from "../format/text";
import { Verbatim } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import { Table, type Column } from "../ui/Table";

const columns: Column<Schemas["SentCommand"]>[] = [
  [
    "Command",
    (sent) => (sent.id ? <a href={link`/commands/${sent.id}`}>{describeCommand(sent)}</a> : describeCommand(sent)),
  ],
  ["Target", ({ target, abridged }) => (abridged ? "A long list" : describeTarget(target))],
  ["Priority", ({ priority }) => label(priority), "minor"],
  ["Devices", ({ total }) => decimal(total), "figures"],
  ["Exempt", ({ exempt = 0 }) => decimal(exempt), "figures minor"],
  ["Limited", ({ limited = 0 }) => decimal(limited), "figures minor"],
];

type Output = Pick<Schemas["Run"], "error" | "result" | "log" | "commands">;

/** What a run, or a test of a script, has left. */
export function RunOutput({ of: { error, result, log, commands }, test }: { of: Output; test?: boolean }) {
  const sent = test ? "Commands that would go" : "Commands sent";
  return (
    <>
      {error && <Notice tone="bad">{error}</Notice>}
      {result != null && [<h3>Result</h3>, <Verbatim label="Result">{json(result, 2)}</Verbatim>]}
      <h3>Log</h3>
      {log ? <Verbatim label="Log">{log}</Verbatim> : <p class="muted">Nothing was logged.</p>}
      {commands.length > 0 && [<h3>{sent}</h3>, <Table label={sent} rows={commands} columns={columns} empty="" />]}
    </>
  );
}

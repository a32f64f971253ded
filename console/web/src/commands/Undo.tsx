import { useAnswer } from "../api/action";
import { answer, api, type Schemas } from "../api/client";
import { counted, decimal } from "../format/numbers";
import { link } from "../format/text";
import { Button } from "../ui/Button";
import { close, Dialog, FormDialog, open } from "../ui/Dialog";
import { Facts, Verbatim } from "../ui/Figures";
import { Loaded, Notice } from "../ui/Notice";
import { Table, type Column } from "../ui/Table";
import { describeCommand, describeTarget, type Command } from "./describe";

type Account = Schemas["Undo"];

const undo = (id: string, dry_run = false) =>
  answer(api.POST("/commands/{id}/undo", { params: { path: { id }, query: { dry_run } } }));
const plan = (id: string) => undo(id, true);

const sum = ({ values }: Account, part: "devices" | "exempt" | "limited") =>
  values.reduce((total, value) => total + value[part], 0);

/** Shows what each device would get back, and then what it was sent. */
export function Undo({ command }: { command: Command }) {
  const planned = useAnswer(command.id, plan);
  const count = planned.data ? sum(planned.data, "devices") : 0;
  const waiting = planned.data?.withdraws;
  return (
    <FormDialog
      title="Undo the command"
      verb={count ? `Give back to ${counted(count, "device")}` : "Undo"}
      ready={Boolean(count || waiting)}
      action={async () => open(<Undone account={await undo(command.id)} />)}
    >
      <p>
        <strong>{describeCommand(command)}</strong> · {describeTarget(command.target)}. Each device gets back the value
        that it had before.{waiting && " Those that still wait for the command will not get it."}
      </p>
      <Loaded from={planned}>{(account) => <Accounts of={account} />}</Loaded>
    </FormDialog>
  );
}

function Undone({ account }: { account: Account }) {
  return (
    <Dialog title="Undo sent">
      <div class="stack">
        <Accounts of={account} />
        <div class="dialog-foot">
          <Button kind="primary" onClick={close}>
            Done
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

const columns: Column<Schemas["UndoValue"]>[] = [
  [
    "Earlier value",
    (value) =>
      value.command ? <a href={link`/commands/${value.command}`}>{describeCommand(value)}</a> : describeCommand(value),
  ],
  ["Devices", ({ devices }) => decimal(devices), "figures"],
];

function Accounts({ of }: { of: Account }) {
  const leftAlone = {
    "Already back": of.already,
    "Changed since": of.changed,
    "Never reached": of.unreached,
    "Deactivated or deleted": of.inactive,
    Exempt: sum(of, "exempt"),
    "Opted out": sum(of, "limited"),
  };
  const facts = Object.entries(leftAlone).map(([why, count]): [string, string] => [
    why,
    count ? `${counted(count, "device")}, left alone` : "",
  ]);
  return (
    <>
      <Table label="Earlier values" columns={columns} rows={of.values} empty="No device is to be given a value." />
      <Facts of={Object.fromEntries(facts)} />
      {of.unknown_count > 0 && (
        <>
          <Notice tone="warn">
            The earlier value of {counted(of.unknown_count, "device")} is unknown, so the command stays in effect there.
            Send a value of your own to {of.unknown.length < of.unknown_count ? "these and the others" : "these"}:
          </Notice>
          <Verbatim label="Devices whose earlier value is unknown">{of.unknown.join("\n")}</Verbatim>
        </>
      )}
    </>
  );
}

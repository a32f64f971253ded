import { address, type Schemas } from "../api/client";
import { useLive } from "../api/live";
import { counted, decimal } from "../format/numbers";
import { link } from "../format/text";
import { soon } from "../format/time";
import { Moment } from "../ui/Figures";
import { describeCommand, type Command } from "./describe";
import { Sender } from "./Sender";

/** Says when a command was canceled or replaced, by whom, and with what. */
export function Ending({ command }: { command: Command }) {
  const { replaced_by: id, never_started } = command;
  const by = command.canceled_by ?? command.replacer;
  const next = useLive(id ? address("/commands/{id}", { path: { id } }) : undefined).data;
  return (
    <p>
      <strong>{id ? "Replaced" : "Canceled"}</strong>
      {by && [" by ", <Sender of={by} />]} on <Moment time={command.canceled_at ?? command.replaced_at} />
      {never_started && ", before its start"}.{" "}
      {id && (
        <>
          <a href={link`/commands/${id}`}>Its replacement</a>
          {next && ` is ${describeCommand(next)}${next.ends_at ? `, until ${soon(next.ends_at)}` : ""}`}.
        </>
      )}
    </p>
  );
}

type Return = Pick<Schemas["Emergency"], "returning" | "returned_by" | "unaware">;

/** Says how far the devices that a shed has let go have come. It is empty if none is on its way. */
export function describeReturn({ returning, returned_by, unaware }: Return): string {
  const parts = [
    returning && returned_by && `${counted(returning, "device")} returning, by ${soon(returned_by)}`,
    unaware && `${decimal(unaware)} yet to hear`,
  ];
  return parts.filter(Boolean).join(" · ");
}

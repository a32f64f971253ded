import { Plus } from "lucide-preact";
import { address } from "../api/client";
import { usePaged } from "../api/live";
import { link } from "../format/text";
import { State } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Segments, useFilters } from "../ui/Choices";
import { open } from "../ui/Dialog";
import { Ago } from "../ui/Figures";
import { Card, Page } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { Composer } from "./Composer";
import { describeCommand, describeAudience, type Command } from "./describe";
import { answers, ProgressBar, Standing } from "./Progress";
import { Sender } from "./Sender";

export function CommandName({ command }: { command: Command }) {
  return (
    <span class="row">
      <a href={link`/commands/${command.id}`}>{describeCommand(command)}</a>
      {command.priority === "emergency" && <State of="emergency" />}
    </span>
  );
}

const columns: Column<Command>[] = [
  ["Command", (command) => <CommandName command={command} />],
  ["Target", (command) => describeAudience(command), "minor"],
  [
    "Progress",
    (command) => (
      <div class="progress">
        <span class="muted small">{answers(command)}</span>
        <ProgressBar command={command} />
      </div>
    ),
    "wide",
  ],
  ["Status", (command) => <Standing command={command} />],
  ["Sent by", (command) => <Sender of={command.sent_by} />, "minor"],
  ["Sent", (command) => <Ago time={command.created_at} />, "figures minor"],
];

export function CommandsPage() {
  const [{ show = "" }, filter] = useFilters();
  const commands = usePaged(address("/commands", { query: { in_force: show === "in_force", folded: true } }), 25, true);
  return (
    <Page
      title="Commands"
      summary="Everything sent to the fleet, and what became of it."
      actions={
        <Button needs="operate" kind="primary" icon={Plus} onClick={() => open(<Composer />)}>
          New command
        </Button>
      }
    >
      <Card
        title="History"
        actions={
          <Segments<string>
            label="Show"
            options={{ "": "All", in_force: "In force" }}
            value={show}
            onChange={(show) => filter({ show })}
          />
        }
      >
        <PagedTable
          label="Commands"
          list={commands}
          columns={columns}
          empty={show ? "No timed command is in force." : "No command has been sent yet."}
        />
      </Card>
    </Page>
  );
}

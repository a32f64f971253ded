import { address, answer, api } from "../api/client";
import { useLive, usePaged } from "../api/live";
import { link } from "../format/text";
import { State } from "../ui/Badge";
import { ActionButton, Button, Needs } from "../ui/Button";
import { open } from "../ui/Dialog";
import { Facts, Moment } from "../ui/Figures";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { Delivered } from "./Delivered";
import { Deliveries } from "./Deliveries";
import {
  asked,
  describeCommand,
  describeParams,
  describeAudience,
  ended,
  needToSet,
  needToStop,
  pending,
  unstarted,
  type Command,
} from "./describe";
import { describeReturn, Ending } from "./Ending";
import { answers, Progress, Standing } from "./Progress";
import { Rollout } from "./Rollout";
import { Sender } from "./Sender";
import { Cancel, TimedControls } from "./Steering";
import { Undo } from "./Undo";

export function CommandPage({ id }: { id: string }) {
  const live = useLive(address("/commands/{id}", { path: { id } }), true);
  return (
    <Loaded from={live}>
      {(command) => (
        <Page
          title={describeCommand(command)}
          parent={["Commands", "/commands"]}
          badges={[command.priority === "emergency" && <State of="emergency" />, <Standing command={command} />]}
          summary={describeAudience(command)}
          actions={<Controls command={command} />}
        >
          <Aftermath command={command} />
          <div class="split">
            <div class="stack">
              <Card title={answers(command)}>
                <Progress command={command} />
              </Card>
              {command.name === "shed" && !unstarted(command) && <Delivered command={command} />}
              <Deliveries command={command} />
            </div>
            <div class="stack">
              <Rollout command={command} />
              <Terms command={command} />
              <Cancels id={id} />
            </div>
          </div>
        </Page>
      )}
    </Loaded>
  );
}

/** What has been taken back of a command. */
function Aftermath({ command }: { command: Command }) {
  const returning = describeReturn(command);
  if (!ended(command) && !returning) return null;
  return (
    <Notice>
      {ended(command) && <Ending command={command} />}
      {returning && <p>{returning}</p>}
    </Notice>
  );
}

function Controls({ command }: { command: Command }) {
  if (command.name === "cancel") return null;
  if (command.in_force && !command.on_hold) return <TimedControls command={command} />;
  const release = () => answer(api.POST("/commands/{id}/release", { params: { path: { id: command.id } } }));
  const cancelable = command.on_hold || command.status === "scheduled" || (pending(command) > 0 && !ended(command));
  return (
    <Needs value={needToStop(command)}>
      {cancelable && <Button onClick={() => open(<Cancel command={command} />)}>Cancel</Button>}
      {command.on_hold && (
        <ActionButton kind="primary" needs={needToSet(command)} action={release}>
          Release
        </ActionButton>
      )}
      {!command.on_hold && command.lasting && asked(command) > 0 && (
        <Button needs={needToSet(command)} onClick={() => open(<Undo command={command} />)}>
          Undo
        </Button>
      )}
    </Needs>
  );
}

const cancelColumns: Column<Command>[] = [
  [
    "Sent",
    ({ id, created_at }) => (
      <a href={link`/commands/${id}`}>
        <Moment time={created_at} />
      </a>
    ),
  ],
  ["Devices", answers],
];

/** The server's own word to devices that the command is withdrawn. */
function Cancels({ id }: { id: string }) {
  const cancels = usePaged(address("/commands/{id}/cancels", { path: { id } }), 5);
  if (cancels.number === 1 && !cancels.data?.items.length) return null;
  return (
    <Card title="Cancels sent">
      <PagedTable label="Cancels" list={cancels} columns={cancelColumns} empty="There are no more." />
    </Card>
  );
}

function Terms({ command }: { command: Command }) {
  const params = describeParams(command.params);
  return (
    <Card title="Details">
      <Facts
        of={{
          Name: <code>{command.name}</code>,
          Parameters: params && <code>{params}</code>,
          "Sent by": <Sender of={command.sent_by} />,
          Sent: <Moment time={command.created_at} />,
          [command.never_started ? "Was to start" : "Starts"]: command.starts_at && <Moment time={command.starts_at} />,
          [ended(command) && !command.lasting ? "Was to end" : "Ends"]: command.lasting
            ? "Never; it stays until it is changed"
            : command.ends_at && <Moment time={command.ends_at} />,
          Expires: <Moment time={command.expires_at} />,
          Replaces: command.replaces && <a href={link`/commands/${command.replaces}`}>An earlier command</a>,
          Cancels: command.name === "cancel" && (
            <a href={link`/commands/${(command.params as { id: string }).id}`}>An earlier command</a>
          ),
          Repeats: command.repeat_of && <a href={link`/commands/${command.repeat_of}`}>An earlier command</a>,
          "Sent again": command.repeats?.map((id, place) => [
            place > 0 && ", ",
            <a href={link`/commands/${id}`}>Repeat {place + 1}</a>,
          ]),
          Id: <code>{command.id}</code>,
        }}
      />
    </Card>
  );
}

import { can } from "../account/session";
import { address, answer, api } from "../api/client";
import { useLive } from "../api/live";
import { link } from "../format/text";
import { State } from "../ui/Badge";
import { ActionButton, Button } from "../ui/Button";
import { open } from "../ui/Dialog";
import { Facts, Moment } from "../ui/Figures";
import { Loaded } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { askToCancel } from "./Broadcast";
import { Delivered } from "./Delivered";
import { Deliveries } from "./Deliveries";
import { asked, describeCommand, describeParams, describeTarget, pending, type Command } from "./describe";
import { TimedControls } from "./EmergencyBanner";
import { answers, Progress, Standing } from "./Progress";
import { Rollout } from "./Rollout";
import { Sender } from "./Sender";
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
          summary={describeTarget(command.target)}
          actions={<Controls command={command} />}
        >
          <div class="split">
            <div class="stack">
              <Card title={answers(command)}>
                <Progress command={command} />
              </Card>
              {command.name === "shed" && <Delivered command={command} />}
              <Deliveries command={command} />
            </div>
            <div class="stack">
              <Rollout command={command} />
              <Terms command={command} />
            </div>
          </div>
        </Page>
      )}
    </Loaded>
  );
}

function Controls({ command }: { command: Command }) {
  if (!can(command.priority === "emergency" ? "emergency" : "operate") || command.name === "cancel") return null;
  if (command.on_hold) {
    const release = () => answer(api.POST("/commands/{id}/release", { params: { path: { id: command.id } } }));
    return (
      <>
        <Button onClick={() => askToCancel(command)}>Cancel</Button>
        <ActionButton kind="primary" action={release}>
          Release
        </ActionButton>
      </>
    );
  }
  if (command.in_force) return <TimedControls command={command} />;
  return (
    <>
      {pending(command) > 0 && <Button onClick={() => askToCancel(command)}>Cancel</Button>}
      {command.lasting && asked(command) > 0 && <Button onClick={() => open(<Undo command={command} />)}>Undo</Button>}
    </>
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
          Starts: command.starts_at && <Moment time={command.starts_at} />,
          Ends: command.lasting
            ? "Never; it stays until it is changed"
            : command.ends_at && <Moment time={command.ends_at} />,
          Expires: <Moment time={command.expires_at} />,
          Replaces: command.replaces && <a href={link`/commands/${command.replaces}`}>An earlier command</a>,
          Id: <code>{command.id}</code>,
        }}
      />
    </Card>
  );
}

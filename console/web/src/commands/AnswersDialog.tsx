import { address } from "../api/client";
import { useLive } from "../api/live";
import { link } from "../format/text";
import { Button } from "../ui/Button";
import { close, Dialog } from "../ui/Dialog";
import { Loaded } from "../ui/Notice";
import { describeCommand, describeAudience } from "./describe";
import { answers, Progress } from "./Progress";

/** Shows the answers to a command that was just sent, as they arrive. */
export function AnswersDialog({ id }: { id: string }) {
  const command = useLive(address("/commands/{id}", { path: { id } }), true);
  return (
    <Dialog title="Command sent">
      <div class="stack">
        <Loaded from={command}>
          {(command) => (
            <>
              <div class="figure" role="status">
                <span class="figure-name">
                  {describeCommand(command)} · {describeAudience(command)}
                </span>
                <strong>{answers(command)}</strong>
              </div>
              <Progress command={command} />
            </>
          )}
        </Loaded>
        <div class="dialog-foot">
          <Button href={link`/commands/${id}`}>See each device</Button>
          <Button kind="primary" onClick={close}>
            Done
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

import type { ComponentChildren } from "preact";
import { useAction } from "../api/action";
import { Brand } from "../shell/Brand";
import { Button } from "../ui/Button";
import { Trouble } from "../ui/Notice";

/** The page of someone who is not signed in. */
export function Gate({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="gate">
      <Brand />
      <div class="card">
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function GateForm({
  verb,
  action,
  children,
}: {
  verb: string;
  action: () => unknown;
  children: ComponentChildren;
}) {
  const { busy, error, run } = useAction();
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        run(action);
      }}
    >
      {children}
      <Trouble error={error} />
      <Button submit kind="primary" disabled={busy}>
        {verb}
      </Button>
    </form>
  );
}

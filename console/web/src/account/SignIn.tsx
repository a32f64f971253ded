import { useLayoutEffect, useRef } from "preact/hooks";
import { answer, api } from "../api/client";
import { Button } from "../ui/Button";
import { useDraft } from "../ui/draft";
import { TextField } from "../ui/Fields";
import { Gate, GateForm } from "./Gate";
import { welcome } from "./session";

/** With a name, it signs in only that person. */
function SignInForm({ name = "" }: { name?: string }) {
  const { values, bind } = useDraft({ name, password: "" });
  return (
    <GateForm verb="Sign in" action={async () => welcome(await answer(api.POST("/session", { body: values })))}>
      <TextField required autofocus disabled={name !== ""} label="Name" autocomplete="username" {...bind("name")} />
      <TextField required type="password" label="Password" autocomplete="current-password" {...bind("password")} />
    </GateForm>
  );
}

export function SignIn() {
  return (
    <Gate title="Sign in">
      <SignInForm />
      <p class="muted small">No password, or forgotten it? Ask an administrator for a link.</p>
    </Gate>
  );
}

/** Covers a page whose session has ended, and any dialog on it. It cannot be dismissed. */
export function SignInAgain({ name }: { name: string }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    element.current?.showModal();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  // Escape would close the dialog beneath too, and with it a draft.
  useLayoutEffect(() => {
    const swallow = (event: KeyboardEvent) => event.key === "Escape" && event.preventDefault();
    addEventListener("keydown", swallow);
    return () => removeEventListener("keydown", swallow);
  }, []);
  return (
    <dialog
      ref={element}
      class="curtain"
      aria-label="Your session has ended"
      onClose={() => element.current?.showModal()}
    >
      <div class="stack">
        <h2>Your session has ended</h2>
        <p>Sign in again to go on where you were. Nothing that you entered is lost.</p>
        <SignInForm name={name} />
        <p class="muted small">No password? Ask an administrator for a link, and open it in another tab.</p>
        <Button onClick={() => location.reload()}>Leave this page</Button>
      </div>
    </dialog>
  );
}

import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { Fragment, type ComponentChildren, type VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { whyNot, type Need } from "../account/session";
import { useAction } from "../api/action";
import type { Address, ifMatch } from "../api/client";
import { Button } from "./Button";
import { useEdit } from "./edit";
import { Verbatim } from "./Figures";
import { Notice, Trouble } from "./Notice";

const current = signal<VNode | undefined>(undefined);

/** Shows a dialog in place of any other. It outlives the view that opened it, which live data may remove. */
export function open(dialog: VNode): void {
  current.value = <Fragment key={dialog}>{dialog}</Fragment>;
}

export function close(): void {
  current.value = undefined;
}

export const DialogHost = () => current.value ?? null;

export function Dialog({ title, danger, children }: { title: string; danger?: boolean; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    element.current?.showModal();
    element.current?.querySelector<HTMLElement>("input:enabled, select:enabled, textarea")?.focus();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  return (
    <dialog ref={element} class={danger ? "danger" : undefined} aria-label={title} onClose={close}>
      <div class="dialog-head">
        <h2>{title}</h2>
        <Button kind="quiet" icon={X} label="Close" onClick={close} />
      </div>
      {children}
    </dialog>
  );
}

interface FormDialogProps {
  title: string;
  /** The words on the button. */
  verb: string;
  danger?: boolean;
  ready?: boolean;
  needs?: Need;
  /** The dialog closes when this succeeds, unless it has opened another. */
  action: () => unknown;
  children: ComponentChildren;
}

export function FormDialog({ title, verb, danger, ready = true, needs, action, children }: FormDialogProps) {
  const { busy, error, run } = useAction();
  const submit = async () => {
    const own = current.peek();
    await action();
    if (current.peek() === own) close();
  };
  return (
    <Dialog title={title} danger={danger}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (ready && !whyNot(needs)) run(submit);
        }}
      >
        {children}
        <Trouble error={error} />
        <div class="dialog-foot">
          <Button onClick={close}>Back</Button>
          <Button submit kind={danger ? "danger" : "primary"} needs={needs} disabled={busy || !ready}>
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

/** Asks before something that cannot be undone. */
export function askFirst(verb: string, subject: string, consequence: string, action: () => unknown): void {
  open(
    <FormDialog danger title={`${verb} ${subject}?`} verb={verb} action={action}>
      <p>{consequence}</p>
    </FormDialog>,
  );
}

interface Question {
  verb: string;
  subject: string;
  consequence: string;
  act: (header: ReturnType<typeof ifMatch>) => Promise<unknown>;
}

/** Is askFirst for an act on a record, which is read from an address. If that changes meanwhile, it says how and asks again. */
export function askFirstAbout<R extends { etag: string }>(record: R, at: Address<R>, question: Question): void {
  const { verb, subject, consequence, act } = question;
  function Asking() {
    const { save } = useEdit(record, at, () => ({}));
    return (
      <FormDialog danger title={`${verb} ${subject}?`} verb={verb} action={() => save(act)}>
        <p>{consequence}</p>
      </FormDialog>
    );
  }
  open(<Asking />);
}

/** Shows what the server will not show again. */
export function reveal(title: string, secret: string, advice = "Copy it now. The server keeps only its hash."): void {
  open(
    <Dialog title={title}>
      <div class="stack secret">
        <Verbatim label={title}>{secret}</Verbatim>
        <Notice tone="warn">{advice}</Notice>
        <div class="dialog-foot">
          <Button kind="primary" onClick={close}>
            Done
          </Button>
        </div>
      </div>
    </Dialog>,
  );
}

import { CircleAlert, Info } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Failure } from "../api/client";
import type { Live } from "../api/live";
import type { Tone } from "./Badge";
import { Changes } from "./Changes";
import { explain } from "./form";

export function Notice({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  const Icon = tone === "bad" || tone === "warn" ? CircleAlert : Info;
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon size={16} />
      <div>{children}</div>
    </div>
  );
}

export function Trouble({ error }: { error?: Error }) {
  if (error instanceof Failure && error.changes.length > 0) {
    return (
      <Notice tone="bad">
        <strong>This was changed while you had it open, so nothing has been done yet.</strong>
        <Changes of={error.changes} />
        Anything that you entered is kept. Check it, and go on if you still want to.
      </Notice>
    );
  }
  return error ? <Notice tone="bad">{explain(error.message)}</Notice> : null;
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

/** Gives a view its loading and failed states. */
export function Loaded<T>({ from, children }: { from: Live<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <Trouble error={from.error} />
      {from.data !== undefined ? children(from.data) : !from.error && <Loading />}
    </>
  );
}

export function Loading() {
  return <div class="loading" role="progressbar" aria-label="Loading" />;
}

import type { LucideIcon } from "lucide-preact";
import { createContext, type ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { whyNot, type Need } from "../account/session";
import { useAction } from "../api/action";
import { toast } from "./Toasts";
import { Unavailable } from "./Unavailable";

/** Gives each button inside a need, as in <Needs value="operate">. */
export const Needs = createContext<Need | undefined>(undefined);

export interface ButtonProps {
  kind?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  disabled?: boolean;
  /** Whoever lacks this sees the button disabled, and why. */
  needs?: Need;
  /** Any other reason for which it cannot be used. */
  unavailable?: string | false;
  submit?: boolean;
  href?: string;
  download?: string;
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button(props: ButtonProps) {
  const { kind, icon: Icon, label, needs, unavailable, submit, href, download, children, ...rest } = props;
  const reason = whyNot(needs, useContext(Needs)) ?? unavailable;
  const look = { class: `button ${kind ?? ""} ${children ? "" : "square"}`, "aria-label": label, title: label };
  const content = [Icon && <Icon size={16} />, children];
  if (reason)
    return (
      <Unavailable reason={reason} class={look.class} aria-label={label}>
        {content}
      </Unavailable>
    );
  return href ? (
    <a href={href} download={download} {...look}>
      {content}
    </a>
  ) : (
    <button type={submit ? "submit" : "button"} {...look} {...rest}>
      {content}
    </button>
  );
}

/** A button that calls the server, and tells how it went. */
export function ActionButton({ action, done, ...look }: ButtonProps & { action: () => unknown; done?: string }) {
  const { busy, run } = useAction();
  const act = async () => {
    try {
      await action();
      if (done) toast(done);
    } catch (error) {
      toast((error as Error).message, "bad");
    }
  };
  return <Button {...look} disabled={busy || look.disabled} onClick={() => run(act)} />;
}

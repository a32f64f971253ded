import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useAction } from "../api/action";
import { toast } from "./Toasts";

export interface ButtonProps {
  kind?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  disabled?: boolean;
  submit?: boolean;
  href?: string;
  download?: string;
  onClick?: () => void;
  children?: ComponentChildren;
}

export function Button({ kind, icon: Icon, label, submit, href, download, children, ...rest }: ButtonProps) {
  const look = { class: `button ${kind ?? ""} ${children ? "" : "square"}`, "aria-label": label, title: label };
  const content = [Icon && <Icon size={16} />, children];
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

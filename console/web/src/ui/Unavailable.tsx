import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";

interface UnavailableProps {
  reason: string;
  class?: string;
  "aria-label"?: string;
  children: ComponentChildren;
}

/** Stands in for a control that may not be used. It still takes the focus, so that everyone can learn why. */
export function Unavailable({ reason, children, ...look }: UnavailableProps) {
  const id = useId();
  const tip = useRef<HTMLSpanElement>(null);
  const show = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    if (!tip.current) return;
    const { bottom, left } = currentTarget.getBoundingClientRect();
    tip.current.hidden = false;
    tip.current.style.top = `${bottom + 6}px`;
    tip.current.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.current.offsetWidth - 8))}px`;
  };
  const hide = () => tip.current && (tip.current.hidden = true);
  return (
    <>
      <button
        type="button"
        aria-disabled="true"
        aria-describedby={id}
        {...look}
        onFocus={show}
        onMouseEnter={show}
        onClick={show}
        onBlur={hide}
        onMouseLeave={hide}
        onKeyDown={({ key }) => key === "Escape" && hide()}
      >
        {children}
      </button>
      <span ref={tip} id={id} role="tooltip" hidden>
        {reason}
      </span>
    </>
  );
}

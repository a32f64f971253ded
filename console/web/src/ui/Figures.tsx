import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { missing } from "../format/numbers";
import { moment, relative } from "../format/time";
import type { Tone } from "./Badge";

interface FigureProps {
  name: string;
  value: string | undefined;
  icon?: LucideIcon;
  tone?: Tone;
  children?: ComponentChildren;
}

/** One headline number. */
export function Figure({ name, value = missing, icon: Icon, tone, children }: FigureProps) {
  return (
    <div class={`figure ${tone ?? ""}`} role="group" aria-label={name}>
      <span class="figure-name">
        {name}
        {Icon && <Icon size={16} />}
      </span>
      <strong>{value}</strong>
      {children && <span class="muted small">{children}</span>}
    </div>
  );
}

/** Names and values. An empty value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          (value === 0 || value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Meter({
  label,
  parts,
  total,
}: {
  label: string;
  parts: [color: string, size: number][];
  total: number;
}) {
  return (
    <div class="meter" role="img" aria-label={label}>
      {parts.map(
        ([color, size]) => size > 0 && <span key={color} class={color} style={{ width: `${(100 * size) / total}%` }} />,
      )}
    </div>
  );
}

export function Ago({ time }: { time: string | null | undefined }) {
  if (!time) return <>{missing}</>;
  return (
    <time dateTime={time} title={moment(time)}>
      {relative(time)}
    </time>
  );
}

export function Moment({ time }: { time: string | null | undefined }) {
  return time ? <time dateTime={time}>{moment(time)}</time> : <>{missing}</>;
}

/** Text from a device or a script, as it was written. */
export function Verbatim({ label, children }: { label: string; children: string }) {
  return (
    <pre tabIndex={0} role="group" aria-label={label}>
      {children}
    </pre>
  );
}

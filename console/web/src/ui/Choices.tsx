import { useLocation } from "preact-iso/router";

export type Options<T extends string> = Record<T, string>;

interface SegmentsProps<T extends string> {
  label: string;
  options: Options<T>;
  value: T;
  onChange: (value: T) => void;
  disabled?: boolean;
}

/** A row of buttons of which one is pressed. */
export function Segments<T extends string>({ label, options, value, onChange, disabled }: SegmentsProps<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <button type="button" aria-pressed={option === value} disabled={disabled} onClick={() => onChange(option)}>
          {options[option]}
        </button>
      ))}
    </div>
  );
}

/** Links to the views of one section. */
export function Tabs({ label, links }: { label: string; links: Record<string, string> }) {
  const { path } = useLocation();
  return (
    <nav class="tabs" aria-label={label}>
      {Object.entries(links).map(([name, href]) => (
        <a href={href} aria-current={href === path ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

/** Keeps a view's filters in its URL. */
export function useFilters(): [Partial<Record<string, string>>, (changes: Record<string, string>) => void] {
  const { path, query, route } = useLocation();
  return [
    query,
    (changes) => {
      const search = new URLSearchParams(Object.entries({ ...query, ...changes }).filter(([, value]) => value));
      route(search.size ? `${path}?${search}` : path, true);
    },
  ];
}

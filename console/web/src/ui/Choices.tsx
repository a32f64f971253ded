import { useLocation } from "preact-iso/router";
import { useEffect } from "preact/hooks";
import { whyNot, type Need } from "../account/session";
import { Unavailable } from "./Unavailable";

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

interface TabsProps {
  label: string;
  links: Record<string, string>;
  /** By the name of a link. */
  needs?: Partial<Record<string, Need>>;
}

/** Links to the views of one section. */
export function Tabs({ label, links, needs }: TabsProps) {
  const { path } = useLocation();
  return (
    <nav class="tabs" aria-label={label}>
      {Object.entries(links).map(([name, href]) => {
        const reason = whyNot(needs?.[name]);
        return reason ? (
          <Unavailable reason={reason}>{name}</Unavailable>
        ) : (
          <a href={href} aria-current={href === path ? "page" : undefined}>
            {name}
          </a>
        );
      })}
    </nav>
  );
}

const lastFiltered = new Map<string, string>();

/** Returns a view's address with the filters that it last had, for a link that leads back to it. */
export const asLeft = (path: string) => lastFiltered.get(path) ?? path;

/** Keeps a view's filters in its URL. */
export function useFilters(): [Partial<Record<string, string>>, (changes: Record<string, string>) => void] {
  const { url, path, query, route } = useLocation();
  useEffect(() => void lastFiltered.set(path, url), [path, url]);
  return [
    query,
    (changes) => {
      const search = new URLSearchParams(Object.entries({ ...query, ...changes }).filter(([, value]) => value));
      route(search.size ? `${path}?${search}` : path, true);
    },
  ];
}

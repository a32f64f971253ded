import { useLayoutEffect, useState } from "preact/hooks";
import { pageAt, type Address, type Page } from "./client";
import { subscribe, type Live } from "./stream";

export type { Live };

/** Follows a route. With no address, it waits. */
export function useLive<T>(path: Address<T> | undefined, fast = false): Live<T> {
  const [heard, setHeard] = useState<{ path: string; news: Live<unknown> }>();
  useLayoutEffect(() => {
    if (path) return subscribe({ path, fast, tell: (news) => setHeard({ path, news }) });
  }, [path, fast]);
  return path && heard?.path === path ? (heard.news as Live<T>) : {};
}

export interface Paged<P> extends Live<P> {
  number: number;
  back?: () => void;
  forward?: () => void;
}

/** Follows one page of a list at a time, and starts over when the list is another. */
export function usePaged<P extends Page<unknown>>(list: Address<P>, size = 50, fast = false): Paged<P> {
  // The browser's history keeps the page, so that Back returns to it.
  const trails = () => history.state as Partial<Record<string, string[]>> | null;
  const [trail, setTrail] = useState({ list, cursors: trails()?.[list] ?? [] });
  function turn(cursors: string[]) {
    history.replaceState({ ...trails(), [list]: cursors }, "");
    setTrail({ list, cursors });
  }
  const cursors = trail.list === list ? trail.cursors : [];
  const live = useLive(pageAt(list, cursors.at(-1) ?? "", size), fast);
  const next = live.data?.next;
  return {
    ...live,
    number: cursors.length + 1,
    back: cursors.length ? () => turn(cursors.slice(0, -1)) : undefined,
    forward: next ? () => turn([...cursors, next]) : undefined,
  };
}

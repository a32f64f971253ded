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
  const [trail, setTrail] = useState({ list, cursors: [] as string[] });
  const cursors = trail.list === list ? trail.cursors : [];
  const live = useLive(pageAt(list, cursors.at(-1) ?? "", size), fast);
  const next = live.data?.next;
  return {
    ...live,
    number: cursors.length + 1,
    back: cursors.length ? () => setTrail({ list, cursors: cursors.slice(0, -1) }) : undefined,
    forward: next ? () => setTrail({ list, cursors: [...cursors, next] }) : undefined,
  };
}

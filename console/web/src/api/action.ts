import { useEffect, useRef, useState } from "preact/hooks";
import { parseExactly } from "../format/json";
import type { Live } from "./live";
import { refresh } from "./stream";

export interface Action {
  busy: boolean;
  error?: Error;
  run: (work: () => unknown) => void;
}

/** Runs one piece of work at a time, so that a double click acts once, and then refreshes the page. */
export function useAction(): Action {
  const running = useRef(false);
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false });

  async function run(work: () => unknown) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
    running.current = false;
    refresh();
  }
  return { ...state, run: (work) => void run(work) };
}

const typingPause = 200;

/** Puts a question to the server once it has stopped changing. An answer is never shown for another question. */
export function useAnswer<Q, T>(question: Q | undefined, ask: (question: Q) => Promise<T>): Live<T> {
  const key = question === undefined ? undefined : JSON.stringify(question);
  const [heard, setHeard] = useState<{ key: string; news: Live<T> }>();
  useEffect(() => {
    if (key === undefined) return;
    let wanted = true;
    const hear = (news: Live<T>) => wanted && setHeard({ key, news });
    const timer = setTimeout(() => {
      ask(parseExactly(key) as Q).then(
        (data) => hear({ data }),
        (error: unknown) => hear({ error: error as Live<T>["error"] }),
      );
    }, typingPause);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [key, ask]);
  return heard && heard.key === key ? heard.news : {};
}

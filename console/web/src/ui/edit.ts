import { useState } from "preact/hooks";
import { Failure, ifMatch, readToEdit, type Address } from "../api/client";
import { json } from "../format/text";
import { draftOf, type Draft } from "./draft";

export interface Edit<R, D> extends Draft<D> {
  /** The copy on which the draft rests. */
  base: R;
  /** The fields in which the draft differs from that. */
  changed: Partial<D>;
  dirty: boolean;
  /** Makes a request with If-Match. If that is refused, it rejects with what Trouble shows as a conflict. */
  save: <T>(send: (header: ReturnType<typeof ifMatch>) => Promise<T>) => Promise<T>;
}

/** Returns the fields of after that differ from those of before. */
export function differing<D extends object>(before: D, after: D): Partial<D> {
  return Object.fromEntries(
    Object.entries(after).filter(([name, value]) => json(value) !== json(before[name as keyof D])),
  ) as Partial<D>;
}

/**
 * Holds the draft of a record, which is read from an address. After a conflict the draft rests on the latest
 * copy: it keeps what the person changed and takes the rest from there, so saving again undoes nothing unseen.
 */
export function useEdit<R extends { etag: string }, D extends object>(
  record: R,
  at: Address<R>,
  toDraft: (record: R) => D,
): Edit<R, D> {
  const [{ base, before, values }, setState] = useState(() => {
    const before = toDraft(record);
    return { base: record, before, values: before };
  });
  const changed = differing(before, values);

  async function save<T>(send: (header: ReturnType<typeof ifMatch>) => Promise<T>) {
    try {
      return await send(ifMatch(base));
    } catch (error) {
      if (error instanceof Failure && error.status === 412) {
        const base = await readToEdit(at);
        const before = toDraft(base);
        setState((old) => ({ base, before, values: { ...before, ...differing(old.before, old.values) } }));
      }
      throw error;
    }
  }
  const draft = draftOf(values, (values) => setState((old) => ({ ...old, values })));
  return { ...draft, base, changed, dirty: Object.keys(changed).length > 0, save };
}

import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Page } from "../api/client";
import type { Paged } from "../api/live";
import { Button } from "./Button";
import { Empty, Loaded } from "./Notice";

/** The look of a column: figures align right, and a minor one gives way on a phone. */
type Look = "figures" | "minor" | "figures minor" | "actions" | "actions minor" | "wide";

export type Column<T> = [heading: string, cell: (row: T) => ComponentChildren, look?: Look];

interface TableProps<T> {
  label: string;
  columns: Column<T>[];
  empty: ComponentChildren;
  /** Needed where a row holds a control, which must stay with its row as the list changes. */
  rowKey?: (row: T) => string;
}

export function Table<T>({ label, columns, empty, rows, rowKey }: TableProps<T> & { rows: T[] }) {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="table" tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , look]) => (
              <th class={look}>{look?.includes("actions") ? <span class="unseen">{heading}</span> : heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey?.(row)}>
              {columns.map(([, cell, look]) => (
                <td class={look}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function PagedTable<T>({ list, ...table }: TableProps<T> & { list: Paged<Page<T>> }) {
  return (
    <>
      <Loaded from={list}>{(page) => <Table {...table} rows={page.items} />}</Loaded>
      <Pager list={list} />
    </>
  );
}

export function Pager({ list: { number, back, forward } }: { list: Paged<unknown> }) {
  if (!back && !forward) return null;
  return (
    <div class="pager">
      <span class="muted small">Page {number}</span>
      <Button icon={ChevronLeft} label="Previous page" disabled={!back} onClick={back} />
      <Button icon={ChevronRight} label="Next page" disabled={!forward} onClick={forward} />
    </div>
  );
}

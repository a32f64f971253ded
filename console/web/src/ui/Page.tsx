import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { asLeft } from "./Choices";

interface PageProps {
  title: string;
  parent?: [name: string, href: string];
  badges?: ComponentChildren;
  summary?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, parent, badges, summary, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Kingfleet`;
  }, [title]);
  return (
    <>
      <div class="page-head">
        <div>
          {parent && (
            <a class="parent" href={asLeft(parent[1])}>
              {parent[0]}
            </a>
          )}
          <div class="row">
            <h1>{title}</h1>
            {badges}
          </div>
          {summary && <p class="muted">{summary}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </>
  );
}

interface CardProps {
  title?: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, actions, children }: CardProps) {
  return (
    <section class="card">
      {title && (
        <div class="card-head">
          <div>
            <h2>{title}</h2>
            {note && <p class="muted small">{note}</p>}
          </div>
          <div class="row">{actions}</div>
        </div>
      )}
      {children}
    </section>
  );
}

export function NotFound() {
  return (
    <Page title="There is no such page">
      <p>
        Check the address, or go to the <a href="/">overview</a>.
      </p>
    </Page>
  );
}

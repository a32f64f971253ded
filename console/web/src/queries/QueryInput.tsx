import { SlidersHorizontal } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import type { Binding } from "../ui/draft";
import { Field } from "../ui/Fields";
import { ConditionBuilder } from "./ConditionBuilder";
import { completions, narrowed, openingAt } from "./language";
import { useGroupNames, useQueryFields, useValues } from "./suggestions";
import "./queries.css";

const mostOffered = 8;

/** A query, typed with completion or put together from choices. */
export function QueryInput({
  label,
  required,
  value,
  onChange,
}: Binding<string> & { label: string; required?: boolean }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number>();
  const [active, setActive] = useState(-1);
  const [building, setBuilding] = useState(false);

  const opening = caret === undefined ? undefined : openingAt(value.slice(0, caret));
  const fields = useQueryFields();
  const values = useValues(opening?.wants === "value" ? opening.field : undefined);
  const groups = useGroupNames(opening?.wants === "group");
  const offered = opening ? completions(opening, fields, [...values, ...groups]).slice(0, mostOffered) : [];

  useLayoutEffect(() => {
    if (caret !== undefined && area.current?.selectionStart !== caret) area.current?.setSelectionRange(caret, caret);
  }, [caret, value]);

  function moveTo(place?: number) {
    setCaret(place);
    setActive(-1);
  }
  function accept(word: string) {
    const head = value.slice(0, opening?.from) + word;
    onChange(head + value.slice(caret));
    moveTo(head.length);
  }
  function steer(event: KeyboardEvent) {
    const [step, chosen] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], offered[active]];
    const accepts = chosen && (event.key === "Enter" || event.key === "Tab");
    if (offered.length === 0) return;
    if (step || accepts || event.key === "Escape") event.preventDefault();
    if (step) setActive((Math.max(active, step < 0 ? 0 : -1) + step + offered.length) % offered.length);
    else if (accepts) accept(chosen);
    else moveTo(undefined);
  }

  return (
    <div class="query">
      <Field label={label}>
        {(names) => (
          <>
            <textarea
              {...names}
              ref={area}
              class="code"
              rows={2}
              spellcheck={false}
              required={required}
              placeholder='attributes.model == "X200" and reported.firmware < "2.10"'
              aria-autocomplete="list"
              aria-controls={offered.length > 0 ? `${names.id}-words` : undefined}
              aria-activedescendant={offered[active] && `${names.id}-word-${active}`}
              value={value}
              onInput={({ currentTarget }) => {
                onChange(currentTarget.value);
                moveTo(currentTarget.selectionStart);
              }}
              onKeyDown={steer}
              onClick={() => moveTo(undefined)}
              onBlur={() => moveTo(undefined)}
            />
            {offered.length > 0 && (
              <div class="words">
                <ul id={`${names.id}-words`} role="listbox" aria-label="Completions">
                  {offered.map((word, place) => (
                    <li
                      id={`${names.id}-word-${place}`}
                      role="option"
                      aria-selected={place === active}
                      onMouseDown={(event) => event.preventDefault()}
                      onClick={() => accept(word)}
                    >
                      {word}
                    </li>
                  ))}
                </ul>
              </div>
            )}
          </>
        )}
      </Field>
      {building && <ConditionBuilder onAdd={(condition) => onChange(narrowed(value, condition))} />}
      <div class="row">
        <Button kind="quiet" icon={SlidersHorizontal} onClick={() => setBuilding(!building)}>
          {building ? "Hide the builder" : "Build a condition"}
        </Button>
      </div>
    </div>
  );
}

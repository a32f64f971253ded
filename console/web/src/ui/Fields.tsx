import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { fromCelsius, toCelsius } from "../format/numbers";
import { unit } from "../format/preferences";
import type { Options } from "./Choices";
import type { Binding } from "./draft";

interface Labeled {
  label: string;
  hint?: ComponentChildren;
  required?: boolean;
  disabled?: boolean;
}

type Control = (names: { id: string; "aria-describedby"?: string }) => ComponentChildren;

export function Field({ label, hint, children }: Labeled & { children: Control }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} class="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

export interface TextProps extends Labeled, Binding<string> {
  type?: "text" | "search" | "number" | "password" | "date" | "datetime-local";
  placeholder?: string;
  autocomplete?: string;
  autofocus?: boolean;
  code?: boolean;
  suggestions?: string[];
  max?: number;
}

export function TextField({ label, hint, onChange, code, suggestions, type = "text", ...input }: TextProps) {
  return (
    <Field label={label} hint={hint}>
      {(names) => (
        <>
          <input
            autocomplete="off"
            spellcheck={false}
            {...names}
            {...input}
            // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-assertion -- Preact types each kind of input apart
            type={type as "text"}
            class={code ? "code" : undefined}
            step={type === "number" ? "any" : undefined}
            list={suggestions && `${names.id}-list`}
            onInput={(event) => onChange(event.currentTarget.value)}
          />
          {suggestions && (
            <datalist id={`${names.id}-list`}>
              {suggestions.map((value) => (
                <option value={value} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

/** Holds °C, and shows the chosen unit. */
export function TemperatureField({
  label,
  value,
  onChange,
  difference,
  max,
  ...rest
}: TextProps & { difference?: boolean }) {
  return (
    <TextField
      {...rest}
      type="number"
      max={max && Number(fromCelsius(max, difference).toFixed(1))}
      label={`${label} (${unit.value})`}
      value={value && String(Number(fromCelsius(Number(value), difference).toFixed(1)))}
      onChange={(typed) => onChange(typed && String(toCelsius(Number(typed), difference)))}
    />
  );
}

export function AreaField({ label, hint, onChange, ...area }: Labeled & Binding<string> & { placeholder?: string }) {
  return (
    <Field label={label} hint={hint}>
      {(names) => (
        <textarea
          {...names}
          {...area}
          class="code"
          rows={3}
          spellcheck={false}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

export function SelectField<T extends string>(props: Labeled & Binding<T> & { options: Options<T> }) {
  const { label, hint, onChange, options, ...select } = props;
  return (
    <Field label={label} hint={hint}>
      {(names) => (
        <select {...names} {...select} onChange={(event) => onChange(event.currentTarget.value as T)}>
          {Object.entries<string>(options).map(([value, text]) => (
            <option value={value}>{text}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function CheckField({ label, hint, value, onChange, disabled }: Labeled & Binding<boolean>) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={value}
        disabled={disabled}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span>
        {label}
        {hint && <span class="muted small">{hint}</span>}
      </span>
    </label>
  );
}

export function FileField({ onChange, ...labeled }: Labeled & { onChange: (file: File | undefined) => void }) {
  return (
    <Field {...labeled}>
      {(names) => (
        <input
          {...names}
          type="file"
          // Choosing the same file again, once it is mended, must count as a change.
          onClick={(event) => (event.currentTarget.value = "")}
          onChange={(event) => onChange(event.currentTarget.files?.[0])}
        />
      )}
    </Field>
  );
}

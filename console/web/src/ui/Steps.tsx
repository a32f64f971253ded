/** Stages in order. current is an index, and may be -1. */
export function Steps({
  label,
  names,
  current,
  done,
}: {
  label: string;
  names: string[];
  current: number;
  done?: boolean;
}) {
  return (
    <ol class="steps" aria-label={label}>
      {names.map((name, place) => (
        <li
          class={place <= current ? "reached" : undefined}
          aria-current={place === current && !done ? "step" : undefined}
        >
          {name}
        </li>
      ))}
    </ol>
  );
}

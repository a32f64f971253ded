import { useState } from "preact/hooks";
import { useAnswer } from "../api/action";
import { address, read, type Arguments } from "../api/client";
import type { Binding } from "../ui/draft";
import { TextField } from "../ui/Fields";

interface NameFilterProps extends Binding<string> {
  label: string;
  field: Arguments<"/device-filters/{field}">["path"]["field"];
}

/** Suggests the names that devices have in a field. It asks only while it has the focus, as the server may look at every device. */
export function NameFilter({ field, ...input }: NameFilterProps) {
  const [focused, setFocused] = useState(false);
  const question = address("/device-filters/{field}", { path: { field }, query: { prefix: input.value } });
  const names = useAnswer(focused ? question : undefined, read).data?.items ?? [];
  return (
    <div onFocusIn={() => setFocused(true)} onFocusOut={() => setFocused(false)}>
      <TextField placeholder="Any" suggestions={names} {...input} />
    </div>
  );
}

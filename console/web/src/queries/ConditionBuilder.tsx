import { Plus } from "lucide-preact";
import { Button } from "../ui/Button";
import { useDraft } from "../ui/draft";
import { SelectField, TextField } from "../ui/Fields";
import { testsOf } from "./language";
import { useQueryFields, useValues } from "./suggestions";

export const optionsOf = (names: string[]) => Object.fromEntries(names.map((name) => [name, name]));

/** Writes one condition from three choices. */
export function ConditionBuilder({ onAdd }: { onAdd: (condition: string) => void }) {
  const fields = useQueryFields();
  const { values, bind } = useDraft({ name: "feeder", test: "", value: "" });
  const kind = fields.find(({ name }) => name === values.name)?.kind ?? "text";
  const tests = Object.keys(testsOf[kind]);
  const test = tests.find((one) => one === values.test) ?? tests[0] ?? "";
  const write = testsOf[kind][test] ?? String;
  const takesValue = write.length > 1;
  const known = useValues(takesValue ? values.name : undefined);
  const ready = !takesValue || values.value.trim() !== "";

  function add() {
    onAdd(write(values.name, values.value.trim()));
    bind("value").onChange("");
  }
  return (
    <div
      class="builder"
      onKeyDown={(event) => {
        if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
        event.preventDefault(); // or the form would be sent without the condition
        if (ready) add();
      }}
    >
      <SelectField<string> label="Field" options={optionsOf(fields.map(({ name }) => name))} {...bind("name")} />
      <SelectField<string> label="Test" options={optionsOf(tests)} {...bind("test")} value={test} />
      {takesValue && (
        <TextField label="Value" placeholder={kind === "time" ? "24h" : ""} suggestions={known} {...bind("value")} />
      )}
      <Button icon={Plus} disabled={!ready} onClick={add}>
        Add
      </Button>
    </div>
  );
}

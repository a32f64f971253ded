import type { ComponentChildren } from "preact";
import { useLocation } from "preact-iso/router";
import { useAnswer } from "../api/action";
import { address, answer, api, Failure, read, type Schemas } from "../api/client";
import { buildRollout, draftRollout, RolloutFields } from "../commands/RolloutFields";
import { buildTarget, draftTarget, TargetFields } from "../commands/TargetFields";
import { parseVerbatim } from "../format/json";
import { counted, decimal } from "../format/numbers";
import { json, link, parseJSON } from "../format/text";
import { FormDialog } from "../ui/Dialog";
import { attempt, useDraft, type Draft } from "../ui/draft";
import { useEdit } from "../ui/edit";
import { AreaField, TextField } from "../ui/Fields";
import { Figure } from "../ui/Figures";
import { Notice, Trouble } from "../ui/Notice";
import { Table, type Column } from "../ui/Table";
import { Overrides, Values, type Configuration } from "./Standing";

type Spec = Schemas["ConfigurationSpec"];

const toDraft = ({ target, priority = 0, values, rollout }: Spec) => ({
  target: draftTarget(target),
  priority: String(priority),
  values: json(values, 2),
  rollout: draftRollout(rollout),
});

type SpecDraft = ReturnType<typeof toDraft>;

function build(draft: SpecDraft): Spec | undefined {
  const [target, values] = [buildTarget(draft.target), parseJSON("values", draft.values)];
  if (!target || values === undefined) return undefined;
  return { target, values, priority: Number(draft.priority), rollout: buildRollout(draft.rollout) };
}

/** Takes the spec as JSON, so that its numbers stay as they were written. */
export const preview = ({ name, spec }: { name: string; spec: string }) =>
  answer(api.POST("/configurations/{name}/preview", { params: { path: { name } }, body: parseVerbatim(spec) as Spec }));

const merges: Column<Schemas["ValuesFor"]>[] = [
  ["Would be sent", ({ values }) => <Values of={values} />],
  ["From", ({ from }) => from.join(", "), "minor"],
  ["Devices", ({ devices }) => decimal(devices), "figures"],
];

export function Effect({ of }: { of: Schemas["ConfigurationPreview"] }) {
  return (
    <>
      <div class="figure-row">
        <Figure name="In the target" value={decimal(of.total)} />
        <Figure name="Would change" value={decimal(of.changed)} />
        <Figure name="Online" value={decimal(of.online)} />
        <Figure name="Exempt" value={decimal(of.exempt)} />
      </div>
      <Overrides of={of.overrides} />
      {of.released > 0 && (
        <Notice>{counted(of.released, "device")} would be left with no configuration, and keep the last values.</Notice>
      )}
      <Table label="Values to send" columns={merges} rows={of.merges} empty="Nothing would be sent." />
      {of.commands > of.merges.length && (
        <p class="muted small">And {counted(of.commands - of.merges.length, "smaller command")}.</p>
      )}
    </>
  );
}

interface FormProps {
  title: string;
  name: string;
  draft: Draft<SpecDraft>;
  save: (body: Spec) => unknown;
  children?: ComponentChildren;
}

function Form({ title, name, draft: { values, bind }, save, children }: FormProps) {
  const { built, error } = attempt(() => build(values));
  const effect = useAnswer(name && built ? { name, spec: json(built) } : undefined, preview);
  const changed = effect.data?.changed;
  return (
    <FormDialog
      title={title}
      verb={changed ? `Save, and send to ${counted(changed, "device")}` : "Save"}
      needs="setting"
      ready={Boolean(effect.data)}
      action={() => built && save(built)}
    >
      {children}
      <TargetFields label="Applies to" {...bind("target")} />
      <AreaField
        required
        label="Values (JSON)"
        placeholder={`{"report_interval": "5m"}`}
        hint="It reaches exempt homes, so it can hold nothing that curtails or that residents set."
        {...bind("values")}
      />
      <TextField required type="number" label="Priority" hint="The higher wins, key by key." {...bind("priority")} />
      <RolloutFields {...bind("rollout")} />
      <Trouble error={error ?? effect.error} />
      {effect.data && <Effect of={effect.data} />}
    </FormDialog>
  );
}

export function NewConfiguration() {
  const { route } = useLocation();
  const named = useDraft({ name: "" });
  const draft = useDraft(toDraft({ target: { tag: "" }, values: undefined }));
  const path = { name: named.values.name.trim() };
  async function save(body: Spec) {
    const taken = await read(address("/configurations/{name}", { path })).catch((error: unknown) => {
      if (!(error instanceof Failure && error.status === 404)) throw error;
    });
    if (taken) throw new Error(`there is a configuration ${path.name} already; edit it, or choose another name`);
    await answer(api.PUT("/configurations/{name}", { params: { path }, body }));
    route(link`/configurations/${path.name}`);
  }
  return (
    <Form title="New configuration" name={path.name} draft={draft} save={save}>
      <TextField required label="Name" {...named.bind("name")} />
    </Form>
  );
}

export function EditConfiguration({ of }: { of: Configuration }) {
  const path = { name: of.name };
  const edit = useEdit(of, address("/configurations/{name}", { path }), toDraft);
  const save = (body: Spec) =>
    edit.save((header) => answer(api.PUT("/configurations/{name}", { params: { path, header }, body })));
  return <Form title={`Edit ${of.name}`} name={of.name} draft={edit} save={save} />;
}

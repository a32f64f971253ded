import { Plus, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { address, answer, api, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { decimal, missing } from "../format/numbers";
import { link, sentence } from "../format/text";
import { Badge } from "../ui/Badge";
import { Button, Needs } from "../ui/Button";
import { askFirstAbout, FormDialog, open } from "../ui/Dialog";
import { useDraft } from "../ui/draft";
import { differing } from "../ui/edit";
import { TextField } from "../ui/Fields";
import { Ago, Figure } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { DevicesSection } from "./DevicesSection";
import { blankProfile, profileEdit, ProfileFields } from "./Profile";
import { asUpload, noSource, SourceFields, usePreview, type Source } from "./upload";

function remove(entry: Schemas["AllowEntry"]) {
  const path = { id: entry.id };
  askFirstAbout(entry, address("/allow-list/{id}", { path }), {
    verb: "Remove",
    subject: entry.id,
    consequence: "Its factory secret no longer lets a device in. One that is enrolled stays so.",
    act: (header) => answer(api.DELETE("/allow-list/{id}", { params: { path, header } })),
  });
}

function reopen(entry: Schemas["AllowEntry"]) {
  const path = { id: entry.id };
  askFirstAbout(entry, address("/allow-list/{id}", { path }), {
    verb: "Reopen",
    subject: entry.id,
    consequence: "Whoever has its factory secret can claim a new key, once. Do this for a unit that was reset.",
    act: (header) => answer(api.POST("/allow-list/{id}/reopen", { params: { path, header } })),
  });
}

const columns: Column<Schemas["AllowEntry"]>[] = [
  [
    "Device",
    ({ id, claimed_at, reopened }) => (claimed_at || reopened ? <a href={link`/devices/id/${id}`}>{id}</a> : id),
  ],
  [
    "Status",
    ({ claimed_at, reopened }) =>
      claimed_at ? <Badge tone="good">Claimed</Badge> : <Badge>{reopened ? "Reopened" : "Waiting"}</Badge>,
  ],
  ["Housing unit", ({ housing_unit }) => housing_unit || missing, "minor"],
  ["Added", ({ added_at }) => <Ago time={added_at} />, "minor"],
  [
    "Controls",
    (entry) => (
      <>
        {entry.claimed_at && (
          <Button needs="operate" onClick={() => reopen(entry)}>
            Let it claim again
          </Button>
        )}{" "}
        <Button needs="operate" onClick={() => remove(entry)}>
          Remove
        </Button>
      </>
    ),
    "actions",
  ],
];

export function AllowListPage() {
  return (
    <DevicesSection>
      <Card
        title="Allow list"
        note="A device on it enrolls itself, once, with the secret that its factory gave it."
        actions={
          <Needs value="operate">
            <Button icon={Upload} onClick={() => open(<Import />)}>
              Import a list
            </Button>
            <Button kind="primary" icon={Plus} onClick={() => open(<Allow />)}>
              Allow a device
            </Button>
          </Needs>
        }
      >
        <PagedTable
          label="Allow list"
          list={usePaged(address("/allow-list"))}
          columns={columns}
          rowKey={({ id }) => id}
          empty="The list is empty."
        />
      </Card>
    </DevicesSection>
  );
}

function Allow() {
  const { values, bind } = useDraft({ id: "", secret: "" });
  const profile = useDraft(blankProfile);
  const body = {
    id: values.id.trim(),
    secret: values.secret.trim(),
    ...profileEdit(differing(blankProfile, profile.values)),
  };
  return (
    <FormDialog title="Allow a device" verb="Allow" action={() => answer(api.POST("/allow-list", { body }))}>
      <div class="fields">
        <TextField required label="Device id" {...bind("id")} />
        <TextField required code label="Factory secret" {...bind("secret")} />
      </div>
      <ProfileFields draft={profile} />
    </FormDialog>
  );
}

const dryRun = (source: Source) => answer(api.POST("/allow-list/import", asUpload(source, { dry_run: true })));

function Import() {
  const [source, setSource] = useState(noSource);
  const checked = usePreview(source, dryRun);
  const preview = checked.data;
  const send = () => answer(api.POST("/allow-list/import", asUpload(source, {})));
  return (
    <FormDialog title="Import an allow list" verb="Import" ready={Boolean(preview)} action={send}>
      <SourceFields
        hint="CSV, TSV or XLSX, with the columns id and secret, and any of a device's."
        credential="secret"
        preview={checked}
        value={source}
        onChange={setSource}
      />
      {preview && (
        <div class="figure-row">
          <Figure name="New" value={decimal(preview.added)} />
          <Figure name="Updated" value={decimal(preview.updated)} />
          <Figure name="Unchanged" value={decimal(preview.unchanged)} />
          <Figure name="Claimed" value={decimal(preview.claimed)} />
        </div>
      )}
      {preview?.notes.map((note) => (
        <Notice>{sentence(note)}</Notice>
      ))}
    </FormDialog>
  );
}

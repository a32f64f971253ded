import { answer, api, type Schemas } from "../api/client";
import { list } from "../format/text";
import { FormDialog, reveal } from "../ui/Dialog";
import { useDraft, type Draft } from "../ui/draft";
import { CheckField, TextField } from "../ui/Fields";

export const blankProfile = {
  housing_unit: "",
  neighborhood: "",
  feeder: "",
  gateway: "",
  time_zone: "",
  rated_kw: "",
  tags: "",
  exempt: false,
};

type Profile = typeof blankProfile;

/** Returns only what was touched, so that a form undoes nothing that it did not show, such as another's exemption. */
export function changesFrom(before: Profile, draft: Profile) {
  const all = {
    housing_unit: draft.housing_unit.trim(),
    neighborhood: draft.neighborhood.trim(),
    feeder: draft.feeder.trim(),
    gateway: draft.gateway.trim(),
    time_zone: draft.time_zone.trim(),
    rated_kw: Number(draft.rated_kw),
    tags: list(draft.tags),
    exempt: draft.exempt,
  };
  const touched = Object.entries(all).filter(
    ([name]) => draft[name as keyof Profile] !== before[name as keyof Profile],
  );
  return Object.fromEntries(touched) as Partial<typeof all>;
}

export function ProfileFields({ draft: { bind } }: { draft: Draft<Profile> }) {
  return (
    <>
      <div class="fields">
        <TextField label="Housing unit" {...bind("housing_unit")} />
        <TextField label="Neighborhood" {...bind("neighborhood")} />
        <TextField label="Feeder" {...bind("feeder")} />
        <TextField label="Time zone" suggestions={Intl.supportedValuesOf("timeZone")} {...bind("time_zone")} />
      </div>
      <div class="fields">
        <TextField type="number" label="Rated power (kW)" {...bind("rated_kw")} />
        <TextField label="Tags" hint="With commas between." {...bind("tags")} />
        <TextField label="Gateway" placeholder="None" {...bind("gateway")} />
      </div>
      <CheckField
        label="Exempt"
        hint="This is for its whole home: no device there is shed, even in an emergency."
        {...bind("exempt")}
      />
    </>
  );
}

export function EnrollDialog() {
  const identity = useDraft({ id: "" });
  const profile = useDraft(blankProfile);
  async function enroll() {
    const body = { id: identity.values.id.trim(), ...changesFrom(blankProfile, profile.values) };
    const { id, key } = await answer(api.POST("/devices", { body }));
    reveal(`The key of ${id}`, key);
  }
  return (
    <FormDialog title="Enroll a device" verb="Enroll" action={enroll}>
      <TextField required label="Device id" {...identity.bind("id")} />
      <ProfileFields draft={profile} />
    </FormDialog>
  );
}

export function EditDialog({ device }: { device: Schemas["Device"] }) {
  const { housing_unit, neighborhood, feeder, gateway, time_zone, exempt } = device;
  const before = {
    housing_unit,
    neighborhood,
    feeder,
    gateway,
    time_zone,
    exempt,
    rated_kw: String(device.rated_kw || ""),
    tags: device.tags.join(", "),
  };
  const profile = useDraft(before);
  function save() {
    const body = changesFrom(before, profile.values);
    return answer(api.PATCH("/devices/{id}", { params: { path: { id: device.id } }, body }));
  }
  return (
    <FormDialog title={`Edit ${device.id}`} verb="Save" action={save}>
      <ProfileFields draft={profile} />
    </FormDialog>
  );
}

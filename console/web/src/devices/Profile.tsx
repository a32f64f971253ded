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
  rated_kw: "",
  tags: "",
  exempt: false,
};

type Profile = typeof blankProfile;

export function buildProfile(draft: Profile) {
  return {
    housing_unit: draft.housing_unit.trim(),
    neighborhood: draft.neighborhood.trim(),
    feeder: draft.feeder.trim(),
    gateway: draft.gateway.trim(),
    rated_kw: Number(draft.rated_kw),
    tags: list(draft.tags),
    exempt: draft.exempt,
  };
}

export function ProfileFields({ draft: { bind } }: { draft: Draft<Profile> }) {
  return (
    <>
      <div class="fields">
        <TextField label="Housing unit" {...bind("housing_unit")} />
        <TextField label="Neighborhood" {...bind("neighborhood")} />
        <TextField label="Feeder" {...bind("feeder")} />
      </div>
      <div class="fields">
        <TextField type="number" label="Rated power (kW)" {...bind("rated_kw")} />
        <TextField label="Tags" hint="With commas between." {...bind("tags")} />
        <TextField label="Gateway" placeholder="None" {...bind("gateway")} />
      </div>
      <CheckField label="Exempt" hint="It is never shed, even in an emergency." {...bind("exempt")} />
    </>
  );
}

export function EnrollDialog() {
  const identity = useDraft({ id: "" });
  const profile = useDraft(blankProfile);
  async function enroll() {
    const body = { id: identity.values.id.trim(), ...buildProfile(profile.values) };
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
  const { housing_unit, neighborhood, feeder, gateway, exempt } = device;
  const before = {
    housing_unit,
    neighborhood,
    feeder,
    gateway,
    exempt,
    rated_kw: String(device.rated_kw || ""),
    tags: device.tags.join(", "),
  };
  const profile = useDraft(before);
  function save() {
    // Only what was touched is sent, so that another's exemption is not undone.
    const touched = Object.entries(buildProfile(profile.values)).filter(
      ([name]) => profile.values[name as keyof Profile] !== before[name as keyof Profile],
    );
    return answer(
      api.PATCH("/devices/{id}", { params: { path: { id: device.id } }, body: Object.fromEntries(touched) }),
    );
  }
  return (
    <FormDialog title={`Edit ${device.id}`} verb="Save" action={save}>
      <ProfileFields draft={profile} />
    </FormDialog>
  );
}

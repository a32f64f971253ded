import { answer, api, type Schemas } from "../api/client";
import type { Params } from "../commands/describe";
import { temperature } from "../format/numbers";
import { now, soon } from "../format/time";
import { ActionButton } from "../ui/Button";
import { Notice } from "../ui/Notice";

function effect({ target_c, offset_c, duty_percent }: Params): string {
  if (target_c != null) return `cools to ${temperature(target_c)} and no lower`;
  if (offset_c != null) return `is set ${temperature(offset_c, true)} warmer`;
  return `runs at most ${duty_percent ?? 0}% of the time`;
}

const optOut = (id: string) => answer(api.POST("/home/sheds/{id}/opt-out", { params: { path: { id } } }));

export function Returning({ shed, by }: Schemas["HomeReturn"]) {
  return (
    <Notice>
      <div class="shed">
        <p>Your utility has finished saving energy. Homes resume one by one, and yours will have by {soon(by)}.</p>
        <ActionButton action={() => optOut(shed)}>Opt out</ActionButton>
      </div>
    </Notice>
  );
}

export function OptedOut({ until, emergency }: { until: string; emergency: boolean }) {
  return (
    <Notice>
      You have opted out until {soon(until)}.{" "}
      {emergency
        ? "A grid emergency still applies to your home."
        : "Your air conditioner is free to cool now, or as soon as it is online. Only a grid emergency can hold it back."}
    </Notice>
  );
}

export function ShedNotice({ shed }: { shed: Schemas["HomeShed"] }) {
  const when = `${Date.parse(shed.starts_at) > now.value ? `From ${soon(shed.starts_at)} until` : "Until"} ${soon(shed.ends_at)}`;
  return (
    <Notice tone={shed.emergency ? "bad" : "warn"}>
      <div class="shed">
        <strong>{shed.emergency ? "Grid emergency" : "Your utility is saving energy"}</strong>
        <p>
          {when}, your air conditioner {effect(shed.params as Params)}.
        </p>
        {shed.emergency ? (
          <p>You cannot opt out of an emergency. If someone's health is at risk, call your utility.</p>
        ) : (
          <ActionButton action={() => optOut(shed.id)}>Opt out</ActionButton>
        )}
      </div>
    </Notice>
  );
}

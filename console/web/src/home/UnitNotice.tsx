import type { Schemas } from "../api/client";
import type { Params } from "../commands/describe";
import { temperature } from "../format/numbers";
import { soon } from "../format/time";
import { Notice } from "../ui/Notice";

type Told = Schemas["HomeNotice"];

function effect({ target_c, offset_c, duty_percent }: Params): string {
  if (target_c != null) return `cools to ${temperature(target_c)} and no lower`;
  if (offset_c != null) return `is set ${temperature(offset_c, true)} warmer`;
  return duty_percent ? `cools for at most ${duty_percent}% of the time` : "cools only if your home gets too warm";
}

function words({
  kind,
  emergency,
  params,
  from = "",
  until = "",
  continues_until,
}: Told): [title: string, body: string] {
  const given = (params ?? {}) as Params;
  const then = continues_until ? ` Your utility then saves energy until ${soon(continues_until)}.` : "";
  switch (kind) {
    case "deactivated":
      return ["Deactivated", "Your utility has taken this unit out of service. It cannot be read or set from here."];
    case "returning":
      return [
        "Returning to normal",
        continues_until
          ? `Homes resume one by one, but yours may not get its turn: your utility soon saves energy again, until ${soon(continues_until)}.`
          : `Homes resume one by one, to spare the grid. Your air conditioner will be back to your settings by ${soon(until)}.`,
      ];
    case "precooling":
      return [
        "Cooling ahead of time",
        `Until ${soon(until)}, your air conditioner is set ${temperature(given.offset_c, true)} cooler, so that your home stays comfortable later.${then}`,
      ];
    case "upcoming":
      return [
        emergency ? "Grid emergency ahead" : "Your utility will save energy",
        `From ${soon(from)} until ${soon(until)}, your air conditioner ${effect(given)}.${then}`,
      ];
    case "shedding":
      return [
        emergency ? "Grid emergency" : "Your utility is saving energy",
        `Until ${soon(until)}, your air conditioner ${effect(given)}.${then}`,
      ];
  }
}

const unheardWords = {
  start: "Your air conditioner has yet to hear of this, and follows it only once it has.",
  change: "Your utility has changed this, but your air conditioner has yet to hear.",
  end: "This has been called off for your home, but your air conditioner has yet to hear.",
};

/** The server decides what is true of a unit. This only words it, in the resident's scale and zone. */
export function UnitNotice({ notice }: { notice: Told }) {
  const { kind, emergency, unheard } = notice;
  const [title, body] = words(notice);
  const binding = emergency && (kind === "shedding" || kind === "upcoming") && unheard !== "end";
  return (
    <Notice tone={binding ? "bad" : kind === "shedding" ? "warn" : "plain"}>
      <div class="shed">
        <strong>{title}</strong>
        <p>{body}</p>
        {unheard && <p>{unheardWords[unheard]}</p>}
        {binding && <p>You cannot opt out of an emergency. If someone's health is at risk, call your utility.</p>}
      </div>
    </Notice>
  );
}

import { useAnswer } from "../api/action";
import { address, read, type Schemas } from "../api/client";
import { link } from "../format/text";
import { describeActor } from "./describe";

/** An event keeps its name, and one that has sent many commands is asked for it once. */
const eventNames = new Map<string, Promise<string>>();

function nameOfEvent(id: string): Promise<string> {
  const name = eventNames.get(id) ?? read(address("/events/{id}", { path: { id } })).then(({ name }) => name);
  eventNames.set(id, name);
  name.catch(() => eventNames.delete(id));
  return name;
}

/** Who sent a command. The API names an event by its id. */
export function Sender({ of }: { of: Schemas["Actor"] }) {
  const event = of.kind === "event" ? of.name : undefined;
  const name = useAnswer(event, nameOfEvent).data;
  return event ? <a href={link`/events/${event}`}>{name ?? "An event"}</a> : <>{describeActor(of)}</>;
}

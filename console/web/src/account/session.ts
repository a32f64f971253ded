import { signal } from "@preact/signals";
import { address, answer, api, Failure, read, type Schemas } from "../api/client";

export type Session = Schemas["Session"];

/** Undefined until the server has said, and null for a stranger. */
export const session = signal<Session | null | undefined>(undefined);

/** Rejects if the server cannot tell, and then leaves the session as it was. */
export async function checkSession(): Promise<void> {
  try {
    session.value = await read(address("/session"));
  } catch (error) {
    if (!(error instanceof Failure && error.status === 401)) throw error;
    session.value = null;
  }
}

export async function signOut(): Promise<void> {
  await answer(api.DELETE("/session"));
  location.assign("/");
}

const rightTo = { emergency: "emergencies", script: "scripts", setting: "settings" } as const;

/** Decides what to offer. The server decides what is allowed. */
export function can(what: "operate" | "administer" | keyof typeof rightTo): boolean {
  const { role, rights = [] } = session.value ?? {};
  if (what === "administer") return role === "administrator";
  if (what === "operate") return role === "administrator" || role === "operator";
  return rights.includes(rightTo[what]);
}

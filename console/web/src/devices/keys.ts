import type { Schemas } from "../api/client";

/** By the id of a device. */
export type Keys = ReadonlyMap<string, string>;

/** Has the form of the server's own: 256 random bits, in hexadecimal. */
function newKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Gives a key to each device that an import would enroll without one. A key that was made before stays. */
export function makeKeys({ created }: Schemas["ImportResult"], made: Keys): Keys {
  return new Map(created.filter(({ key_given }) => !key_given).map(({ id }) => [id, made.get(id) ?? newKey()]));
}

/** Returns the keys that hold after an import, which differ from those sent only if the fleet changed since its preview. */
export function keysAfter({ created, keys_ignored }: Schemas["ImportResult"], sent: Keys): Keys {
  const keys = new Map(sent);
  for (const id of keys_ignored) keys.delete(id);
  for (const { id, key } of created) if (key) keys.set(id, key);
  return keys;
}

/** Neither an id nor one of these keys holds anything that CSV must quote. */
export const keysFile = (keys: Keys) => `id,key\n${Array.from(keys, ([id, key]) => `${id},${key}\n`).join("")}`;

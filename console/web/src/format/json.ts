declare global {
  interface JSON {
    rawJSON(text: string): object;
  }
}

/**
 * JSON.parse that rounds no integer. One too large for a number becomes an
 * opaque value, which JSON.stringify writes with the digits that it had.
 */
export function parseExactly(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text); // which is several times quicker
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) =>
    context?.source && /^-?\d+$/.test(context.source) && !Number.isSafeInteger(value)
      ? JSON.rawJSON(context.source)
      : value,
  );
}

/**
 * JSON.parse for what is to be sent back. JSON.stringify writes every number as it stood in
 * the text, be it 1.0, 1e400 or twenty decimals. Such a one is a Number object.
 */
export function parseVerbatim(text: string): unknown {
  return JSON.parse(text, (_, value: unknown, { source }: { source?: string } = {}) =>
    typeof value === "number" && source && source !== String(value)
      ? Object.assign(Object(value) as object, { toJSON: () => JSON.rawJSON(source) })
      : value,
  );
}

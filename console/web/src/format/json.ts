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

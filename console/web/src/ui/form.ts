import { signal } from "@preact/signals";
import { temperature } from "../format/numbers";
import { reword } from "../format/refusal";
import { sentence } from "../format/text";
import { moment } from "../format/time";

/** The form that a person is looking at: an open dialog's, or else the page's. */
const front = () => document.querySelector("dialog[open]") ?? document.body;

/** Says what went wrong in the words, the scale and the zone of the form in view. */
export function explain(refusal: string): string {
  const entries = Array.from(
    front().querySelectorAll("label"),
    ({ textContent, control }) =>
      [textContent.replace(/ \(.*/, ""), control instanceof HTMLInputElement ? control.value.trim() : ""] as const,
  );
  const reader = { fields: Object.fromEntries(entries), temperature, time: (instant: string) => moment(instant) };
  return sentence(reword(refusal, reader));
}

/** Inputs whose text is not yet a value, such as a time without AM or PM. A browser reports those as empty. */
const halfTyped = signal<HTMLInputElement[]>([]);

export function setHalfTyped(input: HTMLInputElement, is: boolean): void {
  const inputs = halfTyped.peek();
  if (inputs.includes(input) !== is) halfTyped.value = is ? [...inputs, input] : inputs.filter((one) => one !== input);
}

export const isHalfTyped = (input: HTMLInputElement | null) => halfTyped.value.some((one) => one === input);

/** Throws if a field of the form in view is half typed. */
export function checkComplete(): void {
  const input = halfTyped.value.find((one) => !one.disabled && front().contains(one));
  if (input) throw new Error(`${input.labels?.[0]?.textContent} is incomplete; finish it, or clear it`);
}

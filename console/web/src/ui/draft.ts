import { useState } from "preact/hooks";
import { checkComplete } from "./form";

export interface Binding<V> {
  value: V;
  onChange: (value: V) => void;
}

/** The values of a form, and the way to tie a field to one of them. */
export interface Draft<T> {
  values: T;
  bind: <K extends keyof T>(name: K) => Binding<T[K]>;
}

export function draftOf<T>(values: T, replace: (values: T) => void): Draft<T> {
  return {
    values,
    bind: (name) => ({ value: values[name], onChange: (value) => replace({ ...values, [name]: value }) }),
  };
}

export function useDraft<T extends object>(initial: T): Draft<T> {
  return draftOf(...useState(initial));
}

/** Returns what build makes of a draft, or why it cannot. */
export function attempt<T>(build: () => T): { built?: T; error?: Error } {
  try {
    checkComplete();
    return { built: build() };
  } catch (error) {
    return { error: error as Error };
  }
}

export const optional = (text: string) => text.trim() || undefined;

export const optionalNumber = (text: string) => (text.trim() ? Number(text) : undefined);

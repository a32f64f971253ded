import { signal } from "@preact/signals";

export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

export const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);

type Time = string | number | Date;

export const clock = (time: Time) => new Date(time).toLocaleTimeString(undefined, { timeStyle: "short" });

export function moment(time: Time, timeZone?: string): string {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" } as const;
  return date.toLocaleString(undefined, { ...parts, year, timeZone });
}

/** The time of day, with the date unless that is today's. */
export function soon(time: Time): string {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clock(date);
  return `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })}, ${clock(date)}`;
}

export function span(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < minute) return `${Math.floor(ms / 1000)} s`;
  const minutes = Math.round(ms / minute);
  if (minutes < 60) return `${minutes} min`;
  if (ms >= 2 * day) return `${Math.round(ms / day)} days`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export function relative(time: Time): string {
  const ahead = new Date(time).getTime() - now.value;
  if (Math.abs(ahead) < 2000) return "now";
  return ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`;
}

const durationPart = /(\d*\.?\d+)\s*(?:(ms)|(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?)\s*/gi;

/** Whether the API takes text for a duration, as it does 1h30m, 1h 30m and 90 min. */
export const isDuration = (text: string) => text.trim() !== "" && text.replace(durationPart, "").trim() === "";

export function milliseconds(duration: string): number {
  const parts = Array.from(duration.matchAll(durationPart));
  return parts.reduce((sum, [, count, ms, h, m]) => sum + Number(count) * (ms ? 1 : h ? hour : m ? minute : 1000), 0);
}

/** The value of a datetime-local input. */
export function toInput(time: Time): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * minute).toISOString().slice(0, 16);
}

export const fromInput = (value: string) => (value ? new Date(value).toISOString() : undefined);

/** Drops the zeros that the API leaves in a duration, as in 1h0m0s. */
export const terse = (duration = "") => duration.replace(/(?<=[hm])(0m)?0s$/, "");

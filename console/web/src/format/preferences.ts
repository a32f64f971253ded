import { computed, effect, signal, type Signal } from "@preact/signals";

/** A choice that this browser keeps. It is undefined until one is made. */
function remembered<T extends string>(name: string, choices: T[]): Signal<T | undefined> {
  const choice = signal(choices.find((known) => known === localStorage.getItem(name)));
  effect(() => {
    if (choice.value) localStorage.setItem(name, choice.value);
  });
  return choice;
}

export const chosenUnit = remembered("unit", ["°C", "°F"]);
export const unit = computed(() => chosenUnit.value ?? "°C");

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(darkSystem.matches);
darkSystem.addEventListener("change", ({ matches }) => (systemIsDark.value = matches));

export const chosenTheme = remembered("theme", ["light", "dark"]);
export const theme = computed(() => chosenTheme.value ?? (systemIsDark.value ? "dark" : "light"));

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

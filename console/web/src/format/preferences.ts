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
const usualUnit = signal<"°C" | "°F">("°C");
export const unit = computed(() => chosenUnit.value ?? usualUnit.value);

/** Where the weather is told in Fahrenheit. */
const fahrenheitRegions = /^(US|AS|GU|MP|PR|VI|BS|BZ|KY|PW)$/;

/** Goes by the browser's locale until a unit is chosen. Returns the way back to °C, the fleet's own. */
export function startInLocalUnit(): () => void {
  const { region = "" } = new Intl.Locale(navigator.language.replace(/@.*/, "")).maximize();
  usualUnit.value = fahrenheitRegions.test(region) ? "°F" : "°C";
  return () => (usualUnit.value = "°C");
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(darkSystem.matches);
darkSystem.addEventListener("change", ({ matches }) => (systemIsDark.value = matches));

export const chosenTheme = remembered("theme", ["light", "dark"]);
export const theme = computed(() => chosenTheme.value ?? (systemIsDark.value ? "dark" : "light"));

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

import { signal } from "@preact/signals";
import { sentence } from "../format/text";
import { explain } from "./form";

const shown = signal<{ text: string; tone: string }[]>([]);

export function toast(text: string, tone: "good" | "bad" = "good"): void {
  const entry = { text: tone === "bad" ? explain(text) : sentence(text), tone };
  shown.value = [...shown.value.slice(-2), entry];
  setTimeout(() => (shown.value = shown.value.filter((other) => other !== entry)), tone === "bad" ? 12_000 : 4000);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {shown.value.map(({ text, tone }) => (
        <p class={`toast ${tone}`}>{text}</p>
      ))}
    </div>
  );
}

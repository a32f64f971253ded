import { Moon, Sun, WifiOff } from "lucide-preact";
import { staleSince } from "../api/stream";
import { chosenTheme, chosenUnit, theme, unit } from "../format/preferences";
import { moment, now } from "../format/time";
import { Button } from "../ui/Button";
import { Segments } from "../ui/Choices";

export function Pulse() {
  const stale = staleSince.value;
  return (
    <span class={`pulse ${stale ? "warn" : "good"}`}>
      <strong>{stale ? "Stale" : "Live"}</strong>
      <Clock />
    </span>
  );
}

function Clock() {
  const format = { hour: "numeric", minute: "2-digit", timeZoneName: "short" } as const;
  return <span class="minor">{new Date(now.value).toLocaleTimeString(undefined, format)}</span>;
}

export function StaleBanner() {
  const since = staleSince.value;
  if (!since) return null;
  return (
    <div class="banner" role="alert">
      <WifiOff size={18} />
      <p>
        <strong>This page is stale.</strong> The server was last heard at {moment(since)}. Reconnecting…
      </p>
    </div>
  );
}

export function Preferences() {
  const other = theme.value === "dark" ? "light" : "dark";
  return (
    <>
      <Segments
        label="Temperature unit"
        options={{ "°C": "°C", "°F": "°F" }}
        value={unit.value}
        onChange={(chosen) => (chosenUnit.value = chosen)}
      />
      <Button
        kind="quiet"
        icon={other === "dark" ? Moon : Sun}
        label={`Use the ${other} theme`}
        onClick={() => (chosenTheme.value = other)}
      />
    </>
  );
}

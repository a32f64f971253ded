import { useState } from "preact/hooks";
import { randomKey } from "../api/client";
import { optional, useDraft } from "../ui/draft";
import { useLongestShed } from "./limits";
import { blankOrder, buildOrder, isShed } from "./order";
import { DurationField, OrderFields } from "./OrderFields";
import { SendDialog } from "./SendDialog";
import { buildTarget, draftTarget, TargetFields } from "./TargetFields";

export function Broadcast() {
  const [replaceKey] = useState(randomKey);
  const { values, bind } = useDraft({ order: blankOrder, target: draftTarget({ all: true }), duration: "2h" });
  const timed = isShed(values.order);
  const longest = useLongestShed(true);

  function build() {
    const [asked, target] = [buildOrder(values.order), buildTarget(values.target)];
    const term = timed && { for: optional(values.duration), replace_key: `broadcast-${replaceKey}` };
    return target && asked.name ? { ...asked, ...term, target, priority: "emergency" } : undefined;
  }

  return (
    <SendDialog danger title="Emergency broadcast" build={build}>
      <TargetFields {...bind("target")} />
      <OrderFields {...bind("order")} />
      {timed && <DurationField required label="Duration" longest={longest} {...bind("duration")} />}
    </SendDialog>
  );
}

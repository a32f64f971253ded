import { useEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "../api/action";
import { answer, api, type Schemas } from "../api/client";
import type { Live } from "../api/live";
import { counted, decimal } from "../format/numbers";
import { json, sentence } from "../format/text";

type Target = Schemas["Target"];

const recountAfter = 5000;
const count = ({ target }: { target: Target }) => answer(api.POST("/targets/count", { body: target }));

/** Keeps the last answer for the same target while it counts again. */
function useCount(target: Target | undefined): Live<Schemas["TargetCount"]> {
  const [round, setRound] = useState(0);
  const heard = useAnswer(target && { target, round }, count);
  const last = useRef({ key: "", heard });
  const answered = Boolean(heard.data ?? heard.error);
  if (answered || last.current.key !== json(target)) last.current = { key: json(target), heard };
  useEffect(() => {
    const timer = answered ? setTimeout(() => setRound(round + 1), recountAfter) : undefined;
    return () => clearTimeout(timer);
  }, [answered, round]);
  return last.current.heard;
}

/** Says how many devices a target picks, or where its mistake is. */
export function LiveCount({ target }: { target: Target | undefined }) {
  const { data, error } = useCount(target);
  const among = (["online", "exempt", "deactivated"] as const).flatMap((sort) =>
    data?.[sort] ? `${decimal(data[sort])} ${sort}` : [],
  );
  return (
    <div class="muted small" role="status" aria-label="Matches">
      {error ? (
        <Mistake
          reason={error.message}
          query={error.message.startsWith("except") ? target?.except?.where : target?.where}
        />
      ) : data ? (
        [`Matches ${counted(data.devices, "device")} now`, ...among].join(" · ")
      ) : (
        target && "Counting…"
      )}
    </div>
  );
}

/** Marks the place in a query that a refusal names. */
function Mistake({ reason, query }: { reason: string; query?: string }) {
  const [, position, cause = reason] = /^\S+ where, position (\d+): (.*)/s.exec(reason) ?? [];
  const [letters, place] = [Array.from(query ?? ""), Number(position) - 1];
  return (
    <p class="mistake incomplete">
      {sentence(cause)}
      {position && query && (
        <code>
          {letters.slice(Math.max(0, place - 40), place).join("")}
          <mark>{letters[place] ?? " "}</mark>
          {letters.slice(place + 1, place + 40).join("")}
        </code>
      )}
    </p>
  );
}

import { useState } from "preact/hooks";
import { useAnswer } from "../api/action";
import { answer, api } from "../api/client";
import { counted, energy, interval, power } from "../format/numbers";
import { sentence } from "../format/text";
import { moment, zone } from "../format/time";
import { Button } from "../ui/Button";
import { Figure } from "../ui/Figures";
import { Empty, Loaded, Notice } from "../ui/Notice";
import { Card } from "../ui/Page";
import type { Command } from "./describe";

const measure = ({ id }: { id: string }) => answer(api.POST("/measurements", { body: { command: id, zone } }));

const conflict = 409;

/** What a shed gave. Measuring reads weeks of readings, so it is done on request and not followed live. */
export function Delivered({ command: { id, in_force } }: { command: Command }) {
  const [round, setRound] = useState(0);
  const heard = useAnswer({ id, in_force, round }, measure);
  const { data, error } = heard;
  return (
    <Card
      title="What it gave"
      note={data?.starts_at && data.ends_at && `From ${moment(data.starts_at)} to ${moment(data.ends_at)}`}
      actions={<Button onClick={() => setRound(round + 1)}>Measure again</Button>}
    >
      {error?.status === conflict ? (
        <Empty>{sentence(error.message)}</Empty>
      ) : (
        <Loaded from={heard}>
          {(m) => (
            <>
              <div class="figure-row">
                <Figure name="Delivered" value={power(m.delivered_kw)}>
                  {m.delivered_kw !== null &&
                    `95%: ${interval(power, m.low_kw, m.high_kw)}; ${energy(m.delivered_kwh)}`}
                </Figure>
                <Figure name="Load" value={power(m.actual_kw)}>
                  {m.actual_kw !== null && `From ${counted(m.measured, "device")}`}
                </Figure>
                <Figure name="Baseline" value={power(m.baseline_kw)}>
                  {m.baseline_kw !== null && `From ${m.days} like days`}
                </Figure>
              </div>
              {m.notes.map((note) => (
                <Notice key={note}>{sentence(note)}</Notice>
              ))}
            </>
          )}
        </Loaded>
      )}
    </Card>
  );
}

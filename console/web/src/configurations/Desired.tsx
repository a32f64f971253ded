import { address } from "../api/client";
import { useLive } from "../api/live";
import { link, sentence } from "../format/text";
import { Ago, Facts } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Named, SyncBadge, Values } from "./Standing";

/** What one device is to have. It shows nothing for a device that no configuration matches. */
export function Desired({ id }: { id: string }) {
  const state = useLive(address("/devices/{id}/state", { path: { id } })).data;
  if (!state?.configurations.length) return null;
  const { desired, configurations, sync, reason, command, retry_at } = state;
  const why = reason && sentence(reason);
  return (
    <Card title="Configuration" actions={<SyncBadge of={sync} />}>
      <Facts
        of={{
          Values: <Values of={desired} />,
          From: configurations.map((name, i) => [i > 0 && ", ", <Named name={name} />]),
          Reason: command && why ? <a href={link`/commands/${command}`}>{why}</a> : why,
          "Next try": retry_at && <Ago time={retry_at} />,
        }}
      />
    </Card>
  );
}

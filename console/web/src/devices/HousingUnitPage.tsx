import { can } from "../account/session";
import { address, answer, api } from "../api/client";
import { useLive, usePaged } from "../api/live";
import { counted } from "../format/numbers";
import { Badge } from "../ui/Badge";
import { ActionButton, Button } from "../ui/Button";
import { askFirst } from "../ui/Dialog";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { PagedTable } from "../ui/Table";
import { deviceColumns } from "./DevicesPage";

export function HousingUnitPage({ id }: { id: string }) {
  const live = useLive(address("/housing-units/{id}", { path: { id } }));
  const devices = usePaged(address("/devices", { query: { housing_unit: id } }));
  return (
    <Loaded from={live}>
      {(unit) => (
        <Page
          title={unit.id}
          parent={["Devices", "/devices"]}
          badges={unit.exempt && <Badge tone="busy">Exempt</Badge>}
          summary="Housing unit"
          actions={can("operate") && <Exemption id={id} exempt={unit.exempt} />}
        >
          {unit.exempt && (
            <Notice>No device here is shed, even in an emergency. One that is added later is exempt too.</Notice>
          )}
          <Card title={counted(unit.devices.length, "device")}>
            <PagedTable label="Devices" list={devices} columns={deviceColumns} empty="It has no device now." />
          </Card>
        </Page>
      )}
    </Loaded>
  );
}

function Exemption({ id, exempt }: { id: string; exempt: boolean }) {
  const flip = () => answer(api.PATCH("/housing-units/{id}", { params: { path: { id } }, body: { exempt: !exempt } }));
  return exempt ? (
    <Button onClick={() => askFirst("End the exemption", `of ${id}`, "Every device in it can then be shed.", flip)}>
      End the exemption
    </Button>
  ) : (
    <ActionButton kind="primary" action={flip} done={`the housing unit ${id} is exempt`}>
      Make it exempt
    </ActionButton>
  );
}

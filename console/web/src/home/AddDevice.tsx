import { answer, api } from "../api/client";
import { CodeDialog, type Candidate } from "../devices/activation";
import { FormDialog } from "../ui/Dialog";

export function AddDevice({ code }: { code?: string }) {
  return <CodeDialog code={code} next={(candidate) => <Confirmation {...candidate} />} />;
}

function Confirmation({ code, device }: Candidate) {
  return (
    <FormDialog
      title="Is this yours?"
      verb="Add it to my home"
      action={() => answer(api.POST("/home/devices", { body: { code } }))}
    >
      <p>
        The code belongs to <strong>{device}</strong>. Add it only if you read the code from the device yourself.
      </p>
    </FormDialog>
  );
}

import type { ComponentChildren, ComponentType } from "preact";
import { useLocation } from "preact-iso/router";
import { useEffect } from "preact/hooks";
import type { Need } from "../account/session";
import { answer, api } from "../api/client";
import { FormDialog, open } from "../ui/Dialog";
import { useDraft } from "../ui/draft";
import { TextField } from "../ui/Fields";

/** Opens a dialog for someone who has followed the link that a new device shows. */
export function useActivationLink(Dialog: ComponentType<{ code?: string }>): void {
  const { path, query } = useLocation();
  useEffect(() => {
    if (path === "/activate") open(<Dialog code={query.code} />);
  }, [Dialog, path, query.code]);
}

/** A device that waits to be let in. */
export interface Candidate {
  code: string;
  device: string;
}

interface CodeDialogProps {
  code?: string;
  needs?: Need;
  next: (candidate: Candidate) => ComponentChildren;
}

/** Asks for a code, and then opens the dialog in which its device is accepted. Wrong codes are rationed, so none is tried as it is typed. */
export function CodeDialog({ code = "", needs, next }: CodeDialogProps) {
  const { values, bind } = useDraft({ code });
  async function find() {
    const { device } = await answer(api.POST("/activations/inspect", { body: values }));
    open(<>{next({ ...values, device })}</>);
  }
  return (
    <FormDialog title="Add a device" verb="Find the device" needs={needs} action={find}>
      <TextField
        required
        code
        label="Activation code"
        placeholder="WDJB-MJHT"
        hint="A new device shows it on its display."
        {...bind("code")}
      />
    </FormDialog>
  );
}

import type { ComponentChildren } from "preact";
import { useLocation } from "preact-iso/router";
import { answer, api, type Schemas } from "../api/client";
import { ActionButton, Button, Needs } from "../ui/Button";
import { askFirst, reveal } from "../ui/Dialog";

/** Decides whether a device or a gateway may connect. */
export function KeyControls({
  of,
  id,
  children,
}: {
  of: "devices" | "gateways";
  id: string;
  children?: ComponentChildren;
}) {
  const { route } = useLocation();
  const which = { params: { path: { id } } };
  const rekey = async () => reveal(`The key of ${id}`, (await answer(api.POST(`/${of}/{id}/key`, which))).key);
  const revoke = () => answer(api.POST(`/${of}/{id}/revoke`, which));
  async function remove() {
    await answer(api.DELETE(`/${of}/{id}`, which));
    if (of === "devices") route("/devices");
  }
  return (
    <div class="row">
      <Needs value="operate">
        {children}
        <Button
          onClick={() => askFirst("Replace", `the key of ${id}`, "It cannot connect until it has the new one.", rekey)}
        >
          Replace key
        </Button>
        <Button
          onClick={() => askFirst("Revoke", id, "Its key and tokens stop working, and its connection closes.", revoke)}
        >
          Revoke
        </Button>
        <Button onClick={() => askFirst("Delete", id, "It leaves the fleet. This cannot be undone.", remove)}>
          Delete
        </Button>
      </Needs>
    </div>
  );
}

export function DeviceAccess({ device: { id, deactivated } }: { device: Schemas["Device"] }) {
  const which = { params: { path: { id } } };
  const rotate = async () =>
    reveal(
      `The key of ${id}`,
      (await answer(api.POST("/devices/{id}/rotate", { ...which, body: { overlap: "1h" } }))).key,
    );
  const post = (action: "revoke-tokens" | "deactivate" | "reactivate") => () =>
    answer(api.POST(`/devices/{id}/${action}`, which));
  return (
    <KeyControls of="devices" id={id}>
      {deactivated ? (
        <ActionButton action={post("reactivate")}>Reactivate</ActionButton>
      ) : (
        <Button
          onClick={() =>
            askFirst(
              "Deactivate",
              id,
              "It cannot connect until it is reactivated. It keeps its key.",
              post("deactivate"),
            )
          }
        >
          Deactivate
        </Button>
      )}
      <Button
        onClick={() =>
          askFirst("Revoke", `the tokens of ${id}`, "Its key still works, and gets it new ones.", post("revoke-tokens"))
        }
      >
        Revoke tokens
      </Button>
      <Button
        onClick={() => askFirst("Rotate", `the key of ${id}`, "The old key goes on working for an hour.", rotate)}
      >
        Rotate key
      </Button>
    </KeyControls>
  );
}

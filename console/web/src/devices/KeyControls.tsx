import { useLocation } from "preact-iso/router";
import { answer, api } from "../api/client";
import { Button } from "../ui/Button";
import { askFirst, reveal } from "../ui/Dialog";

/** Decides whether a device or a gateway may connect. */
export function KeyControls({ of, id }: { of: "devices" | "gateways"; id: string }) {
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
    </div>
  );
}

import { Plus } from "lucide-preact";
import { address, answer, api, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { soon } from "../format/time";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { askFirst, FormDialog, open, reveal } from "../ui/Dialog";
import { useDraft } from "../ui/draft";
import { CheckField, TextField } from "../ui/Fields";
import { Ago } from "../ui/Figures";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { AccessFields, buildAccess, describeAccess, draftAccess } from "./AccessFields";
import { AdminSection } from "./AdminSection";

type User = Schemas["User"];

const columns: Column<User>[] = [
  ["Name", ({ name }) => <strong>{name}</strong>],
  ["Access", describeAccess],
  [
    "Status",
    (user) =>
      user.disabled ? (
        <Badge tone="warn">Disabled</Badge>
      ) : user.signed_in_at ? (
        <Badge tone="good">Active</Badge>
      ) : (
        <Badge>Invited</Badge>
      ),
    "minor",
  ],
  ["Last signed in", (user) => <Ago time={user.signed_in_at} />, "minor"],
  ["Controls", (user) => <Button onClick={() => open(<Manage user={user} />)}>Manage</Button>, "actions"],
];

export function UsersPage() {
  return (
    <AdminSection>
      <Card
        title="Users"
        note="Staff and residents join through a link that works once."
        actions={
          <Button kind="primary" icon={Plus} onClick={() => open(<Invite />)}>
            Invite
          </Button>
        }
      >
        <PagedTable
          label="Users"
          list={usePaged(address("/users"))}
          columns={columns}
          rowKey={({ name }) => name}
          empty="No user yet."
        />
      </Card>
    </AdminSection>
  );
}

function showLink(name: string, { path, expires_at }: Schemas["OneTimeLink"]) {
  reveal(
    `The link for ${name}`,
    location.origin + path,
    `Send it to them alone. It works once, until ${soon(expires_at)}.`,
  );
}

function Invite() {
  const { values, bind } = useDraft({ name: "", access: draftAccess({ role: "viewer" }) });
  async function invite() {
    const { name, link } = await answer(
      api.POST("/users", { body: { name: values.name, ...buildAccess(values.access) } }),
    );
    showLink(name, link);
  }
  return (
    <FormDialog title="Invite someone" verb="Make the link" action={invite}>
      <TextField required label="Name" hint="An email address will do." {...bind("name")} />
      <AccessFields {...bind("access")} />
    </FormDialog>
  );
}

function Manage({ user }: { user: User }) {
  const { name } = user;
  const { values, bind } = useDraft({ access: draftAccess(user), disabled: user.disabled });
  const params = { path: { name } };
  const save = () =>
    answer(api.PATCH("/users/{name}", { params, body: { ...buildAccess(values.access), disabled: values.disabled } }));
  const relink = async () =>
    showLink(name, await answer(api.POST("/users/{name}/link", { params, body: { kind: "invitation" } })));
  const remove = () => answer(api.DELETE("/users/{name}", { params }));
  return (
    <FormDialog title={name} verb="Save" action={save}>
      <AccessFields {...bind("access")} />
      <CheckField label="Disabled" hint="They cannot sign in, and their tokens stop working." {...bind("disabled")} />
      <div class="row">
        <Button
          onClick={() =>
            askFirst(
              "Invite",
              `${name} again`,
              "The new link lets them choose a password. Any earlier link stops working.",
              relink,
            )
          }
        >
          New link
        </Button>
        <Button
          onClick={() =>
            askFirst("Delete", name, "Their sessions and tokens end. The audit log keeps their name.", remove)
          }
        >
          Delete
        </Button>
      </div>
    </FormDialog>
  );
}

import { useLocation } from "preact-iso/router";
import { useState } from "preact/hooks";
import { address, answer, api, type Schemas } from "../api/client";
import { usePaged } from "../api/live";
import { describeActor } from "../commands/describe";
import { missing } from "../format/numbers";
import { link } from "../format/text";
import { Button } from "../ui/Button";
import { FormDialog, open } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Card } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { whyNotEdit } from "./JobControls";
import { JobsSection } from "./JobsPage";
import { ZonedTime } from "./ZonedTime";

type DeletedJob = Schemas["DeletedJob"];

function RestoreDialog({ job }: { job: DeletedJob }) {
  const [name, setName] = useState(job.name);
  const { route } = useLocation();
  async function restore() {
    const body = { name: name.trim() };
    await answer(api.POST("/deleted-jobs/{id}/restore", { params: { path: { id: job.id } }, body }));
    route(link`/jobs/${job.id}`);
  }
  return (
    <FormDialog title={`Restore ${job.name}?`} verb="Restore" action={restore}>
      <p>It comes back stopped, with its versions, its saved values and its runs.</p>
      <TextField required label="Name" value={name} onChange={setName} />
    </FormDialog>
  );
}

const columns: Column<DeletedJob>[] = [
  ["Job", ({ name }) => name],
  ["Group", ({ group }) => group ?? missing, "minor"],
  ["Deleted", ({ deleted_at }) => <ZonedTime time={deleted_at} />],
  ["By", ({ deleted_by }) => describeActor(deleted_by), "minor"],
  [
    "Controls",
    (job) => (
      <Button unavailable={whyNotEdit(job)} onClick={() => open(<RestoreDialog job={job} />)}>
        Restore
      </Button>
    ),
    "actions",
  ],
];

export function DeletedPage() {
  const jobs = usePaged(address("/deleted-jobs"));
  return (
    <JobsSection>
      <Card>
        <PagedTable
          label="Deleted jobs"
          list={jobs}
          columns={columns}
          rowKey={({ id }) => id}
          empty="No deleted job. One stays here for as long as runs are kept."
        />
      </Card>
    </JobsSection>
  );
}

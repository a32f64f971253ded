import { useLocation } from "preact-iso/router";
import { useState } from "preact/hooks";
import { can } from "../../account/session";
import { useAction, useAnswer } from "../../api/action";
import { address, answer, api, read } from "../../api/client";
import { useLive } from "../../api/live";
import { link } from "../../format/text";
import { Button } from "../../ui/Button";
import { useDraft } from "../../ui/draft";
import { SelectField, TextField } from "../../ui/Fields";
import { Loaded, Trouble } from "../../ui/Notice";
import { Card, Page } from "../../ui/Page";
import { useLeaveGuard } from "../../ui/unsaved";
import type { Job } from "../JobsPage";
import { CallCard, CommandCard, PolicyCard } from "./ActionCards";
import { buildJob, draftJob } from "./jobDraft";
import { ScheduleCard } from "./ScheduleCard";
import { ScriptCard } from "./ScriptCard";

const fetchJob = (id: string) => read(address("/jobs/{id}", { path: { id } }));

/** The job is read once, so that saving over another's edit is refused rather than hidden. */
export default function EditPage({ id }: { id?: string }) {
  const job = useAnswer(id, fetchJob);
  return id ? <Loaded from={job}>{(job) => <JobForm job={job} />}</Loaded> : <JobForm />;
}

function JobForm({ job }: { job?: Job }) {
  const [saved] = useState(() => draftJob(job ?? {}, can("script") ? "script" : "command"));
  const draft = useDraft(saved);
  const { values, bind } = draft;
  const groups = useLive(address("/job-groups")).data?.items.map(({ name }) => name);
  const { busy, error, run } = useAction();
  const { route } = useLocation();
  useLeaveGuard(JSON.stringify(values) !== JSON.stringify(saved));

  async function save() {
    const body = buildJob(values);
    const { id } = await answer(
      job
        ? api.PUT("/jobs/{id}", { params: { path: { id: job.id } }, body: { ...body, version: job.version } })
        : api.POST("/jobs", { body }),
    );
    route(link`/jobs/${id}`);
  }

  const kinds = {
    ...(can("script") && { script: "Runs a script" }),
    command: "Sends a command",
    http: "Calls a service",
  };
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        run(save);
      }}
    >
      <Page
        title={job ? `Edit ${job.name}` : "New job"}
        parent={job ? [job.name, link`/jobs/${job.id}`] : ["Jobs", "/jobs"]}
        actions={
          <Button submit kind="primary" disabled={busy}>
            Save
          </Button>
        }
      >
        <Trouble error={error} />
        <div class="split">
          <div class="stack">
            <Card>
              <div class="fields">
                <TextField required label="Name" {...bind("name")} />
                <TextField label="Group" suggestions={groups} {...bind("group")} />
                <SelectField label="What it does" options={kinds as Required<typeof kinds>} {...bind("kind")} />
              </div>
            </Card>
            {values.kind === "script" && <ScriptCard draft={draft} job={job?.id} />}
            {values.kind === "command" && <CommandCard draft={draft} />}
            {values.kind === "http" && <CallCard draft={draft} />}
          </div>
          <div class="stack">
            <ScheduleCard draft={draft} />
            <PolicyCard draft={draft} />
          </div>
        </div>
      </Page>
    </form>
  );
}

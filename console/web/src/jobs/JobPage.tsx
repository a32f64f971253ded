import { Pencil, Trash2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLocation } from "preact-iso/router";
import { can } from "../account/session";
import { address, answer, api } from "../api/client";
import { useLive } from "../api/live";
import { describeActor, describeCommand, describeTarget } from "../commands/describe";
import { label, link } from "../format/text";
import { terse } from "../format/time";
import { Button } from "../ui/Button";
import { Tabs } from "../ui/Choices";
import { askFirst } from "../ui/Dialog";
import { Facts, Moment, Verbatim } from "../ui/Figures";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { inWords } from "./cron";
import { JobControls, standing, type Job } from "./JobsPage";
import { Runs } from "./Runs";

function Hold({ job }: { job: Job }) {
  const free = () => answer(api.POST("/jobs/{id}/free", { params: { path: { id: job.id } } }));
  const consequence = "It runs from now on, and so again at any time that it ran under the wrong clock.";
  return (
    <Notice tone="bad">
      A clock was ahead, so this job will not run until after <Moment time={job.held_until} />.{" "}
      {can("operate") && <Button onClick={() => askFirst("Free", job.name, consequence, free)}>Free</Button>}
    </Notice>
  );
}

/** The heading and controls that a job's views share. */
export function JobFrame({ id, children }: { id: string; children: (job: Job) => ComponentChildren }) {
  const live = useLive(address("/jobs/{id}", { path: { id } }));
  const { route } = useLocation();
  const here = link`/jobs/${id}`;
  async function remove() {
    await answer(api.DELETE("/jobs/{id}", { params: { path: { id } } }));
    route("/jobs");
  }
  return (
    <Loaded from={live}>
      {(job) => (
        <Page
          title={job.name}
          parent={["Jobs", "/jobs"]}
          badges={standing(job)}
          summary={`${inWords(job.cron) || job.cron} (${job.zone ?? "UTC"})`}
          actions={
            <>
              <JobControls job={job} />
              {can(job.script ? "script" : "operate") && (
                <>
                  <Button
                    icon={Trash2}
                    label="Delete"
                    onClick={() =>
                      askFirst("Delete", job.name, "Its versions and saved values go too. Its runs stay.", remove)
                    }
                  />
                  <Button kind="primary" icon={Pencil} href={`${here}/edit`}>
                    Edit
                  </Button>
                </>
              )}
            </>
          }
        >
          {job.held_until && <Hold job={job} />}
          <Tabs label="Job" links={{ Runs: here, Versions: `${here}/versions` }} />
          {children(job)}
        </Page>
      )}
    </Loaded>
  );
}

export function JobPage({ id }: { id: string }) {
  return (
    <JobFrame id={id}>
      {(job) => (
        <div class="split">
          <div class="stack">
            <Runs job={id} />
          </div>
          <div class="stack">
            <Card title="Details">
              <Facts
                of={{
                  Group: job.group,
                  Cron: <code>{job.cron}</code>,
                  "Next run": <Moment time={job.next_run_at} />,
                  Sends: job.command && `${describeCommand(job.command)} · ${describeTarget(job.command.target)}`,
                  Calls: job.http && <code>{job.http.url}</code>,
                  Overlap: label(job.overlap ?? ""),
                  Misfire: label(job.misfire ?? ""),
                  Timeout: terse(job.timeout),
                  Retries: job.retries ?? 0,
                  Version: `${job.version}, by ${describeActor(job.edited_by)}`,
                }}
              />
              {job.script && <Verbatim label="Script">{job.script}</Verbatim>}
            </Card>
          </div>
        </div>
      )}
    </JobFrame>
  );
}

import { Pause, Play, Plus, Zap } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLocation } from "preact-iso/router";
import { can } from "../account/session";
import { address, answer, api, type Schemas } from "../api/client";
import { useLive, usePaged } from "../api/live";
import { describeActor } from "../commands/describe";
import { missing } from "../format/numbers";
import { link } from "../format/text";
import { Badge, State } from "../ui/Badge";
import { ActionButton, Button } from "../ui/Button";
import { Tabs, useFilters } from "../ui/Choices";
import { askFirst } from "../ui/Dialog";
import { SelectField } from "../ui/Fields";
import { Ago } from "../ui/Figures";
import { Notice } from "../ui/Notice";
import { Card, Page } from "../ui/Page";
import { PagedTable, type Column } from "../ui/Table";
import { inWords } from "./cron";

export type Job = Schemas["Job"];

export function JobControls({ job }: { job: Job }) {
  const { route } = useLocation();
  const which = { params: { path: { id: job.id } } };
  const turn = () => answer(api.POST(job.paused ? "/jobs/{id}/resume" : "/jobs/{id}/pause", which));
  const run = async () =>
    route(link`/jobs/runs/${(await answer(api.POST("/jobs/{id}/run", { ...which, body: {} }))).id}`);
  if (!can(job.command?.priority === "emergency" ? "emergency" : "operate")) return null;
  return (
    <>
      <ActionButton icon={job.paused ? Play : Pause} action={turn}>
        {job.paused ? "Start" : "Stop"}
      </ActionButton>
      <ActionButton icon={Zap} action={run}>
        Run now
      </ActionButton>
    </>
  );
}

/** Says why a job is not running, if it is not. */
export function standing(job: Job) {
  if (job.held_until) return <Badge tone="bad">Held up</Badge>;
  return job.paused ? <Badge tone="warn">Stopped</Badge> : undefined;
}

const columns: Column<Job>[] = [
  ["Job", ({ id, name }) => <a href={link`/jobs/${id}`}>{name}</a>],
  ["Group", ({ group }) => group ?? missing, "minor"],
  ["Schedule", ({ cron, zone }) => [inWords(cron) || cron, <div class="muted small">{zone}</div>], "minor"],
  ["Next run", (job) => standing(job) ?? <Ago time={job.next_run_at} />],
  ["Last run", ({ last_run }) => (last_run ? <State of={last_run.status} /> : missing)],
  ["Controls", (job) => <JobControls job={job} />, "actions minor"],
];

export function JobsPage() {
  const [{ group = "" }, filter] = useFilters();
  const groups = useLive(address("/job-groups", { query: { limit: 1000 } })).data?.items ?? [];
  const jobs = usePaged(address("/jobs", { query: { group } }));
  const named = groups.filter(({ name }) => name).map(({ name, jobs }) => [name, `${name} (${jobs})`] as const);
  return (
    <JobsSection>
      <Card>
        {named.length > 0 && (
          <div class="filters">
            <SelectField<string>
              label="Group"
              options={{ "": "All groups", ...Object.fromEntries(named) }}
              value={group}
              onChange={(group) => filter({ group })}
            />
          </div>
        )}
        <PagedTable
          label="Jobs"
          list={jobs}
          columns={columns}
          rowKey={({ id }) => id}
          empty="No job yet. A job sends a command, calls a service or runs a script, on a schedule."
        />
      </Card>
    </JobsSection>
  );
}

export function JobsSection({ children }: { children: ComponentChildren }) {
  const all = useLive(address("/scheduler")).data;
  const stopAll = () =>
    askFirst("Stop", "all jobs", "No job runs on its schedule until all are started again.", () =>
      answer(api.POST("/scheduler/pause")),
    );
  const actions = (
    <>
      {can("emergency") &&
        (all?.paused ? (
          <ActionButton action={() => answer(api.POST("/scheduler/resume"))}>Start all</ActionButton>
        ) : (
          <Button onClick={stopAll}>Stop all</Button>
        ))}
      <Button kind="primary" icon={Plus} href="/jobs/new">
        New job
      </Button>
    </>
  );
  return (
    <Page title="Jobs" actions={can("operate") && actions}>
      <Tabs label="Jobs" links={{ Schedule: "/jobs", Runs: "/jobs/runs" }} />
      {all?.paused && (
        <Notice tone="warn">
          All jobs were stopped {all.by && `by ${describeActor(all.by)}`} <Ago time={all.paused_at} />.
        </Notice>
      )}
      {children}
    </Page>
  );
}

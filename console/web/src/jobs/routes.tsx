import { Route, Router } from "preact-iso/router";
import { onDemand } from "../ui/onDemand";
import { NotFound } from "../ui/Page";
import { DeletedPage } from "./DeletedPage";
import { JobPage } from "./JobPage";
import { JobsPage } from "./JobsPage";
import { RunPage } from "./RunPage";
import { RunsPage } from "./Runs";

const EditPage = onDemand(() => import("./editor/EditPage"));
const VersionsPage = onDemand(() => import("./editor/VersionsPage"));

export default function JobRoutes() {
  return (
    <Router>
      <Route path="/" component={JobsPage} />
      <Route path="/new" component={EditPage} />
      <Route path="/deleted" component={DeletedPage} />
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id" component={RunPage} />
      <Route path="/:id" component={JobPage} />
      <Route path="/:id/edit" component={EditPage} />
      <Route path="/:id/versions" component={VersionsPage} />
      <Route default component={NotFound} />
    </Router>
  );
}

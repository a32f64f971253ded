import { Route, Router } from "preact-iso/router";
import { NotFound } from "../ui/Page";
import { ConfigurationPage } from "./ConfigurationPage";
import { ConfigurationsPage } from "./ConfigurationsPage";

export default function ConfigurationRoutes() {
  return (
    <Router>
      <Route path="/" component={ConfigurationsPage} />
      <Route path="/:name" component={ConfigurationPage} />
      <Route default component={NotFound} />
    </Router>
  );
}

import { Route, Router } from "preact-iso/router";
import { NotFound } from "../ui/Page";
import { EventPage } from "./EventPage";
import { EventsPage } from "./EventsPage";
import { NewEventPage } from "./NewEventPage";

export default function EventRoutes() {
  return (
    <Router>
      <Route path="/" component={EventsPage} />
      <Route path="/new" component={NewEventPage} />
      <Route path="/:id" component={EventPage} />
      <Route default component={NotFound} />
    </Router>
  );
}

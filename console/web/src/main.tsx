import { render } from "preact";
import "./styles/index.css";
import "./ui/unsaved";
import { App } from "./shell/App";

render(<App />, document.getElementById("app") as HTMLElement);

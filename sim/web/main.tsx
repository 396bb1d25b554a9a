import { render } from "preact";
import "../report/html/assets/colours.css";
import "../report/html/assets/layout.css";
import "./page.css";
import { start } from "./state/store";
import { App } from "./views/app";

render(<App />, document.getElementById("app") ?? document.body);
void start();

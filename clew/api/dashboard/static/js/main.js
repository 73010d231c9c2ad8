// Signs in, then hands the page to the router.

import { activityPage } from "./activity/log.js";
import { insightsPage } from "./activity/insights.js";
import { readerPage } from "./documents/reader.js";
import { sourcesPage } from "./documents/sources.js";
import { graphPage } from "./graph/page.js";
import { events } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { startRouter, stopRouter } from "./lib/router.js";
import { resume, signIn } from "./lib/session.js";
import { memoriesPage } from "./memories/page.js";
import { memoryPage } from "./memory/page.js";
import { reviewPage } from "./review/page.js";
import { shell } from "./ui/shell.js";
import { signInPage } from "./ui/sign-in.js";
import { failure } from "./ui/states.js";

const ROUTES = [
  [/^\/(?:memories\/?)?$/, memoriesPage],
  [/^\/memories\/(.+)$/, memoryPage],
  [/^\/review$/, reviewPage],
  [/^\/documents$/, sourcesPage],
  [/^\/documents\/read$/, readerPage],
  [/^\/graph$/, graphPage],
  [/^\/activity$/, activityPage],
  [/^\/insights$/, insightsPage],
];
const app = document.getElementById("app");

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  let refusal = "";
  try {
    if (code) {
      history.replaceState(null, "", location.pathname + location.search);
      await signIn({ code }).catch((error) => (refusal = error.message));
    }
    if (!(await resume())) return askToSignIn(refusal);
    fill(app, shell());
    startRouter(app.querySelector("main"), ROUTES);
  } catch (error) {
    fill(app, failure(error, start));
  }
}

function askToSignIn(reason) {
  stopRouter();
  fill(app, signInPage(reason, start));
  app.querySelector("input").focus();
}

events.addEventListener("signed-out", (event) => askToSignIn(event.detail));
// Signing in from another tab signs this one in too.
addEventListener("storage", (event) => {
  if (event.key === "clew.csrf" && event.newValue && app.querySelector(".sign-in")) start();
});
// A new link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && start());
start();

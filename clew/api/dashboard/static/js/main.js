// Signs in, then hands the page to the router.

import { activityPage } from "./activity/log.js";
import { insightsPage } from "./activity/insights.js";
import { readerPage } from "./documents/reader.js";
import { sourcesPage } from "./documents/sources.js";
import { graphPage } from "./graph/page.js";
import { events, proof } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { startRouter, stopRouter } from "./lib/router.js";
import { resume, signIn, viewer } from "./lib/session.js";
import { recall } from "./lib/storage.js";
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
const ENDED = "Your session has ended. Sign in again.";
const app = document.getElementById("app");
/** The visit that this page has shown anything to. */
let shownTo;
/** What it could read then. A token of the same name may have been made anew, with fewer rights. */
let shownOf;
const isAnothers = () => Boolean(shownTo) && shownTo !== recall("visit");

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  let refusal = "";
  try {
    if (code) {
      history.replaceState(null, "", location.pathname + location.search);
      await signIn({ code }).catch((error) => (refusal = error.message));
    }
    if (!(await resume())) return askToSignIn(refusal);
    if (isAnothers() || (shownOf ??= String(viewer.read)) !== String(viewer.read)) return startAfresh();
    shownTo = recall("visit");
    fill(app, shell());
    startRouter(app.querySelector("main"), ROUTES);
  } catch (error) {
    fill(app, failure(error, start));
  }
}

function askToSignIn(reason) {
  if (isAnothers()) return startAfresh();
  stopRouter();
  fill(document.getElementById("toasts"));
  fill(app, signInPage(reason, start));
  app.querySelector("input").focus();
}

function blank() {
  document.body.hidden = true;
  document.title = "Clew";
}

/** Loading the page again leaves nothing in any module's memory. */
function startAfresh() {
  blank();
  stopRouter();
  location.reload();
}

/** Signing in or out in another tab does so in this one too. */
function followOtherTabs() {
  const csrf = recall("csrf") ?? "";
  if (isAnothers()) return startAfresh();
  if (csrf === proof.csrf) return;
  if (proof.csrf) events.dispatchEvent(new Event("signed-out"));
  if (csrf) start();
}

events.addEventListener("signed-out", () => askToSignIn(ENDED));
addEventListener("storage", followOtherTabs);
// A page in the back/forward cache hears of nothing that happens meanwhile.
addEventListener("pagehide", (event) => event.persisted && blank());
addEventListener("pageshow", (event) => event.persisted && location.reload());
// A new link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && start());
start();

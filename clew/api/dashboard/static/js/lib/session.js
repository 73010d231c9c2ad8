// Who is signed in, and what they may do. The server enforces it; this only decides what is offered.
//
// A `visit` is one person's use of this browser. It outlasts an expired session, so that their drafts and addresses are
// there when they sign in again, and ends when they sign out or someone else signs in.

import { events, get, post, proof, remove } from "./api.js";
import { drop, keep, recall, recallAll } from "./storage.js";

const HEARTBEAT_MS = 60 * 1000;

export const viewer = {};
export const canWrite = (namespace) => viewer.write.includes("*") || viewer.write.includes(namespace);

export async function signIn(given) {
  const { csrf } = await post("/sign-in", given);
  await adopt(csrf);
  keep("csrf", csrf); // last, since other tabs follow it
}

/** Whether this browser has a session. */
export async function resume() {
  if (!recall("csrf")) return false;
  try {
    await adopt(recall("csrf"));
    return true;
  } catch (error) {
    if (error.status !== 401) throw error;
    return false;
  }
}

/** Also if the server cannot be told: without its CSRF value, the cookie is of no use. */
export async function signOut() {
  try {
    await remove("/v1/session");
  } finally {
    beginVisit("");
    events.dispatchEvent(new Event("signed-out"));
  }
}

async function adopt(csrf) {
  proof.csrf = csrf;
  const found = await get("/v1/session");
  if (proof.csrf !== csrf) throw Object.assign(new Error("This session has ended. Sign in again."), { status: 401 });
  if (recall("user") !== found.user) beginVisit(found.user);
  Object.assign(viewer, found);
}

function beginVisit(user) {
  for (const [name] of recallAll("draft.")) drop(name);
  keep("user", user);
  keep("visit", String(Math.random()));
}

events.addEventListener("signed-out", () => {
  if (recall("csrf") === proof.csrf) keep("csrf", "");
  proof.csrf = "";
});

// This finds a session that has ended, and keeps a local daemon from idling out. The next action reports any failure.
const beat = () => proof.csrf && get("/v1/session").catch(() => {});
setInterval(beat, HEARTBEAT_MS);
document.addEventListener("visibilitychange", () => document.hidden || beat());

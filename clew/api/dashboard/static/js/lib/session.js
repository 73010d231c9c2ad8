// Who is signed in, and what they may do. The server enforces it; this only decides what is offered.

import { events, get, post, remove } from "./api.js";
import { dropAll, keep, recall } from "./storage.js";

const HEARTBEAT_MS = 4 * 60 * 1000;

export const viewer = {};
export const canWrite = (namespace) => viewer.write.includes("*") || viewer.write.includes(namespace);

export async function signIn(proof) {
  keep("csrf", (await post("/sign-in", proof)).csrf);
}

/** Whether this browser has a session. */
export async function resume() {
  if (!recall("csrf")) return false;
  try {
    Object.assign(viewer, await get("/v1/session"));
    return true;
  } catch (error) {
    if (error.status !== 401) throw error;
    keep("csrf", "");
    return false;
  }
}

export async function signOut() {
  await remove("/v1/session");
  keep("csrf", "");
  dropAll("draft.");
  events.dispatchEvent(new CustomEvent("signed-out", { detail: "" }));
}

// A local daemon exits when it is idle, and an open dashboard counts as use. The next action reports any failure.
setInterval(() => resume().catch(() => {}), HEARTBEAT_MS);

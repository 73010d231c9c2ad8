// Brief word of what an action did.

import { proof } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { act, actingButton } from "./acting.js";
import { iconButton } from "./controls.js";
import { inline } from "./prose.js";

const SHOWN_MS = 6000;

/** One with a failure or a notice stays until it is dismissed or another replaces it. */
export function toast(text, { failed = false, notices = [], undo } = {}) {
  if (!proof.csrf) return; // a late answer, which the sign-in page must not show
  const dismiss = () => element.remove();
  const element = h(
    ".toast",
    icon(failed ? "circle-exclamation-point" : "check"),
    h("span", inline([text, ...notices].join(" "))),
    undo && actionButton("Undo", () => (dismiss(), undo()), { look: "quiet" }),
    iconButton("x", "Dismiss", dismiss),
  );
  document.getElementById("toasts").replaceChildren(element);
  if (!failed && !notices.length) setTimeout(dismiss, undo ? 2 * SHOWN_MS : SHOWN_MS);
}

/** For whatever changes something: it acts once however it is pressed, and tells of a failure. */
export const actionButton = (label, action, options) => actingButton(label, () => attempt(() => act(action)), options);

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") toast(error.message, { failed: true });
  }
}

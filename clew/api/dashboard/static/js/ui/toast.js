// Brief word of what an action did.

import { h, icon } from "../lib/dom.js";
import { button, iconButton } from "./controls.js";
import { inline } from "./prose.js";

const SHOWN_MS = 6000;

/** One with a failure or a notice stays until it is dismissed or another replaces it. */
export function toast(text, { failed = false, notices = [], undo } = {}) {
  const dismiss = () => element.remove();
  const element = h(
    ".toast",
    icon(failed ? "circle-exclamation-point" : "check"),
    h("span", inline([text, ...notices].join(" "))),
    undo && button("Undo", () => (dismiss(), attempt(undo)), { look: "quiet" }),
    iconButton("x", "Dismiss", dismiss),
  );
  document.getElementById("toasts").replaceChildren(element);
  if (!failed && !notices.length) setTimeout(dismiss, undo ? 2 * SHOWN_MS : SHOWN_MS);
}

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") toast(error.message, { failed: true });
  }
}

// One gesture makes one change. The second half of a double click, or a held key, would land on whatever the first
// had put there: Restore in place of Archive, the next pair, or Save beneath a warning that nobody has read.

import { events } from "../lib/api.js";
import { button } from "./controls.js";

const PAUSE_MS = 400;
let state = "ready";
let hasChanged, pause;
/** Some are out of the document for now, such as those of a form that waits for a sign-in. */
const marked = new Set();

/** Runs `action` unless another is running or has only just ended. One that is `prompt` need not wait for the pause. */
export async function act(action, { prompt = false } = {}) {
  if (state === "running" || (state === "paused" && !prompt)) return;
  clearTimeout(pause);
  enter("running");
  hasChanged = false;
  try {
    await action();
  } catch (error) {
    hasChanged = true;
    throw error;
  } finally {
    enter(hasChanged ? "paused" : "ready");
    if (hasChanged) pause = setTimeout(() => enter("ready"), PAUSE_MS);
  }
}

/** A button whose `onclick` goes through `act`. It shows when that would do nothing, and keeps the focus meanwhile. */
export const actingButton = (label, onclick, options) =>
  mark(button(label, onclick, { ...options, "data-acts": true }));

function mark(element) {
  element.ariaDisabled = state !== "ready";
  if (state !== "ready") marked.add(element);
  return element;
}

function enter(next) {
  const elements = [...marked, ...document.querySelectorAll("[data-acts]")];
  marked.clear();
  state = next;
  elements.forEach(mark);
}

events.addEventListener("changed", () => (hasChanged = true));
addEventListener(
  "keydown",
  (event) => {
    const isTyping = event.target.matches("textarea") && !event.ctrlKey && !event.metaKey;
    if (!event.repeat || event.key !== "Enter" || isTyping) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// What a region shows while it loads, when it is empty and when it fails.

import { fill, h, icon } from "../lib/dom.js";
import { button } from "./controls.js";
import { inline } from "./prose.js";

export const loading = () => h(".skeleton", { role: "status", "aria-label": "Loading" }, h(""), h(""), h(""));

export function empty(name, title, advice, ...actions) {
  return h(".state", icon(name), h("h2", title), h("p", inline(advice)), h(".row", actions));
}

export function failure(error, retry) {
  // Trying again would send the same address.
  if (error instanceof URIError || (error.status === 422 && location.search)) {
    const reason = error.status ? error.message : "It is cut short or mistyped.";
    const home = h("a.button", { href: error.status ? location.pathname : "/memories" }, "Start again");
    return Object.assign(empty("circle-exclamation-point", "This link does not work", reason, home), { role: "alert" });
  }
  const state = empty(
    "circle-exclamation-point",
    "That did not work",
    error.message,
    button("Try again", () => retry(), { icon: "refresh-cw" }),
  );
  state.setAttribute("role", "alert");
  return state;
}

export function notice(text, tone = "info") {
  const attributes = { "data-tone": tone, role: tone === "danger" ? "alert" : null };
  return h(
    "p.notice",
    attributes,
    icon(tone === "info" ? "info" : "circle-exclamation-point"),
    h("span", typeof text === "string" ? inline(text) : text),
  );
}

/** Returns `load(draw)`, which fills `element` with what `draw(signal)` returns. A later load cancels an earlier one. */
export function region(element, pageSignal) {
  let current;
  pageSignal.addEventListener("abort", () => current?.abort());
  return async function load(draw) {
    current?.abort();
    const { signal } = (current = new AbortController());
    fill(element, loading());
    try {
      const content = await draw(signal);
      if (!signal.aborted) fill(element, content);
    } catch (error) {
      if (!signal.aborted)
        fill(
          element,
          failure(error, () => load(draw)),
        );
    }
  };
}

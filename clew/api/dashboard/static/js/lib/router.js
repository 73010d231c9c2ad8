// One page at a time, chosen by the URL. A page is `async (root, { params, id, signal, returning, redrawWith })`.

import { failure } from "../ui/states.js";
import { queryString } from "./api.js";
import { fill, h } from "./dom.js";
import { recall } from "./storage.js";

let outlet, routes, leaving, putAway, inPlace;

export const address = (path, fields) => path + queryString(fields);
export const memoryAddress = (id) => `/memories/${encodeURIComponent(id)}`;
/** The reader, open at this passage. */
export const passageAddress = (id) => address("/documents/read", { id });
export const documentAddress = ({ path, project, namespace }) =>
  address("/documents/read", { path, project, namespace });
export const cameFromInside = () => Boolean(history.state?.inside);

export function startRouter(element, table) {
  [outlet, routes] = [element, table];
  if (putAway && putAway.state.visit === recall("visit")) history.replaceState(putAway.state, "", putAway.address);
  putAway = null;
  render();
}

export function stopRouter() {
  leaving?.abort();
  outlet = inPlace = null;
  hideAddress();
}

/** An address may hold a query or a name, so only the visit that made it sees it, and only while it is signed in. */
function hideAddress() {
  const { state } = history;
  const isOwn = state?.visit === recall("visit");
  if (!state?.visit || (isOwn && outlet)) return;
  if (isOwn) putAway ??= { state, address: location.href };
  history.replaceState(null, "", "/");
}

export function go(target, { replace = false } = {}) {
  setAddress(target, { replace });
  scrollTo(0, 0);
  outlet?.focus({ preventScroll: true });
  return render();
}

/** For a page that has already drawn what the new address stands for. */
export function setAddress(target, { replace = false } = {}) {
  if (replace || target === location.pathname + location.search) return history.replaceState(history.state, "", target);
  history.replaceState({ ...history.state, scroll: scrollY, focus: placeOfFocus() }, "");
  history.pushState({ inside: true, visit: recall("visit") }, "", target);
}

/**
 * Shows what is stored now, in place if the page has said how. A form calls this and not the page that opened it,
 * since it may outlast that page when someone signs in again.
 */
export async function redraw() {
  try {
    await (inPlace ?? render)();
  } catch (error) {
    if (error.name !== "AbortError") await render(); // what was saved must not seem to have failed
  }
}

export async function render({ returning = false } = {}) {
  hideAddress();
  if (!outlet) return;
  history.replaceState({ ...history.state, visit: recall("visit") }, "");
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  inPlace = null;
  const redrawWith = (draw) => signal.aborted || (inPlace = draw);
  const [pattern, page] = routes.find(([pattern]) => pattern.test(location.pathname));
  const root = h(".page");
  fill(outlet, root);
  dispatchEvent(new Event("navigated"));
  try {
    const id = decodeURIComponent(pattern.exec(location.pathname)[1] ?? "");
    await page(root, { params: new URLSearchParams(location.search), id, signal, returning, redrawWith });
    if (signal.aborted) return;
    if (returning) takeUp(history.state ?? {});
    else if (location.hash) document.getElementById(location.hash.slice(1))?.focus();
    dispatchEvent(new Event("drawn"));
  } catch (error) {
    if (!signal.aborted) fill(root, failure(error, render));
  }
}

/** The link that was followed, as its address and its number among the links to that address. */
function placeOfFocus() {
  const href = document.activeElement?.getAttribute("href");
  return href && [href, linksTo(href).indexOf(document.activeElement)];
}

function linksTo(href) {
  return [...document.querySelectorAll("a[href]")].filter((link) => link.getAttribute("href") === href);
}

function takeUp({ scroll = 0, focus }) {
  scrollTo(0, scroll);
  const links = focus ? linksTo(focus[0]) : [];
  (links[focus?.[1]] ?? links[0] ?? outlet).focus({ preventScroll: true });
}

if (history.state?.visit !== recall("visit")) hideAddress();
history.scrollRestoration = "manual";
addEventListener("popstate", () => location.hash.startsWith("#code=") || render({ returning: true }));
addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href^='/']");
  if (!link || !outlet || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)
    return;
  event.preventDefault();
  go(link.getAttribute("href"));
});

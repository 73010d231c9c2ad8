// The frame around every page: navigation, theme, the viewer, and the `/` shortcut.

import { events, get } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { go } from "../lib/router.js";
import { signOut, viewer } from "../lib/session.js";
import { keep } from "../lib/storage.js";
import { button, iconButton } from "./controls.js";
import { attempt } from "./toast.js";

const PLACES = [
  ["/memories", "Memories", "layers"],
  ["/review", "Review", "replace"],
  ["/documents", "Documents", "file-text"],
  ["/graph", "Graph", "waypoints"],
  ["/activity", "Activity", "activity"],
  ["/insights", "Insights", "chart-column"],
];
const RECOUNT_MS = 30_000;
const THEMES = { system: "monitor", light: "sun", dark: "moon" };

export const brand = () => [h("img", { src: "/static/logo.svg", alt: "", width: 26, height: 26 }), "Clew"];

export function shell() {
  countedAt = -Infinity;
  const main = h("main", { tabindex: -1 });
  const links = PLACES.map(([href, label, name]) => h("a", { href }, icon(name), label));
  links.find((link) => link.pathname === "/review").append(h("span.waiting"));
  const account = h(
    ".account",
    h("span.user", { title: `Signed in as ${viewer.user}` }, viewer.user),
    themeButton(),
    iconButton("log-out", "Sign out", () => attempt(signOut)),
  );
  return h(
    ".shell",
    button("Skip to content", () => main.focus(), { look: "skip" }),
    h(
      "header.sidebar",
      h("a.brand", { href: "/memories" }, brand()),
      h("nav", { "aria-label": "Main" }, links),
      account,
    ),
    main,
  );
}

function themeButton() {
  const { dataset } = document.documentElement;
  const names = Object.keys(THEMES);
  const element = iconButton("monitor", "Theme", () => {
    dataset.theme = names[(names.indexOf(dataset.theme) + 1) % names.length];
    keep("theme", dataset.theme);
    dispatchEvent(new Event("themed"));
    describe();
  });

  function describe() {
    element.title = element.ariaLabel = `Theme: ${dataset.theme}`;
    fill(element, icon(THEMES[dataset.theme] ?? THEMES.system));
  }
  describe();
  return element;
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => dispatchEvent(new Event("themed")));

let countedAt;

/** A failure is left to the page, which asks the same server. */
async function countReviews() {
  const asked = (countedAt = performance.now());
  const chosen = location.pathname === "/review" && new URLSearchParams(location.search).get("namespace");
  const page = await get("/v1/reviews", { namespaces: chosen || viewer.namespace, limit: 1 }).catch(() => null);
  const count = document.querySelector(".sidebar .waiting");
  if (!page || !count || countedAt !== asked) return;
  const waiting = page.total + page.outrun_total;
  count.textContent = waiting > 999 ? "999+" : waiting || "";
}

events.addEventListener("changed", () => document.querySelector(".shell") && countReviews());
addEventListener(
  "drawn",
  () => (performance.now() - countedAt > RECOUNT_MS || location.pathname === "/review") && countReviews(),
);

addEventListener("navigated", () => {
  const path = location.pathname === "/" ? "/memories" : location.pathname;
  for (const link of document.querySelectorAll(".sidebar nav a")) {
    link.ariaCurrent = path.startsWith(link.pathname) ? "page" : null;
  }
});

const TYPING = "input:not([type=checkbox]), textarea, select, dialog";
let searchedFrom;

// `/` goes to the search box from any page, and Escape goes back to where the keyboard was.
addEventListener("keydown", async (event) => {
  if (event.key === "Escape" && !event.defaultPrevented && event.target.matches("[data-shortcut]")) {
    if (searchedFrom?.isConnected) searchedFrom.focus();
  }
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest(TYPING)) return;
  if (!document.querySelector(".shell")) return;
  event.preventDefault();
  searchedFrom = document.activeElement;
  if (!document.querySelector("[data-shortcut]")) await go("/memories");
  const box = document.querySelector("[data-shortcut]");
  box?.focus();
  box?.select();
});

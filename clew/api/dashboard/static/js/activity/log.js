// /activity: who read and wrote what.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration, setTitle, words } from "../lib/format.js";
import { address, memoryAddress, setAddress } from "../lib/router.js";
import { badge, iconButton, pageHeader, select, strengthBadge, table, toggle } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { empty, region } from "../ui/states.js";

const CLIENTS = ["mcp", "hook", "cli", "python", "http", "web"];
const WRITES = [
  "edit",
  "dispute",
  "share",
  "unshare",
  "archive",
  "restore",
  "forget",
  "decide",
  "confirm",
  "correct",
  "import",
];
const OPERATIONS = ["search", "answer", "hook", "prime", "context", "remember", ...WRITES];
const HEADINGS = ["Time", "Client", "User", "Operation", "Query or memory", "Outcome", "Took"];
const TIME = {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
};

export function activityPage(root, { params, signal }) {
  const filters = Object.fromEntries(
    ["client", "user", "operation", "browsing"].map((name) => [name, params.get(name) ?? ""]),
  );
  const [body, users] = [h(""), h("datalist", { id: "users" })];
  const load = region(body, signal);
  const seen = new Set();

  async function rows(cursor, signal) {
    const page = await get("/v1/activity", { ...filters, browsing: Boolean(filters.browsing), cursor }, signal);
    page.items.forEach((entry) => seen.add(entry.user));
    fill(
      users,
      [...seen].map((value) => h("option", { value })),
    );
    return [page.items.map(row), page.next];
  }

  async function draw(signal) {
    const [first, next] = await rows(null, signal);
    if (!first.length) {
      return filters.client || filters.user || filters.operation
        ? empty("activity", "No entry matches", "Choose another client, user or operation.")
        : empty(
            "activity",
            "Nothing has happened yet",
            "Every search and save shows up here. Try `clew search` in a terminal.",
          );
    }
    const log = table(HEADINGS, first);
    async function addPage(cursor) {
      const [more, following] = await rows(cursor, signal);
      log.tBodies[0].append(...more);
      return following;
    }
    return [h(".surface.log", log), showMore(next, addPage)];
  }

  const change = (name) => (value) => {
    filters[name] = value;
    setAddress(address("/activity", filters), { replace: true });
    load(draw);
  };
  const choices = (all, names) => [["", all], ...names.map((name) => [name, name])];
  const controls = [
    toggle(
      "Browsing",
      Boolean(filters.browsing),
      (on) => change("browsing")(on ? "1" : ""),
      "Also what people looked at in this dashboard",
    ),
    select("Client", choices("All clients", CLIENTS), filters.client, change("client")),
    select("Operation", choices("All operations", OPERATIONS), filters.operation, change("operation")),
    h("input.user-filter", {
      "aria-label": "User",
      placeholder: "Any user",
      list: users.id,
      value: filters.user,
      onchange: (event) => change("user")(event.target.value.trim()),
    }),
    iconButton("refresh-cw", "Refresh", () => load(draw)),
    users,
  ];
  setTitle("Activity");
  fill(root, pageHeader("Activity", "Who read and wrote what, newest first.", controls), body);
  return load(draw);
}

function row(entry) {
  return h(
    "tr",
    h("td.when", h("time", { datetime: entry.at }, new Date(entry.at).toLocaleString(undefined, TIME))),
    h("td", badge(entry.client, { tone: entry.client === "web" ? "neutral" : "info" })),
    h("td.who", entry.user),
    h("td.what", entry.change ?? words(entry.operation)),
    h("td.subject", subject(entry)),
    h("td", outcome(entry)),
    h("td.took", duration(entry.took_ms)),
  );
}

function subject({ operation, query, namespaces, results, subject }) {
  const sscope = namespaces.length === 1 && namespaces[0] !== "*" ? `namespace:${namespaces[0]}` : "all";
  const again = address("/memories", { search: query, sscope, task: operation === "locate" ? 1 : null });
  if (query) return h("a", { href: again, title: "Search this now" }, query);
  if (results.length !== 1) return null;
  if (subject) return h("a", { href: memoryAddress(results[0]), dir: "auto" }, subject);
  // What is gone may be only a shared copy, whose original is still there.
  const fate = operation === "forget" ? "now forgotten" : "no longer stored there";
  return h("span.muted", "Memory ", h("code", results[0].slice(0, 8)), ` in ${namespaces.join(", ")}, ${fate}`);
}

function outcome({ operation, error, strength, query }) {
  if (error) return badge(words(error), { tone: "danger" });
  if (operation === "locate") return null; // it finds files, which have no strength
  return strength ? strengthBadge(strength) : query && badge("nothing", { tone: "weak" });
}

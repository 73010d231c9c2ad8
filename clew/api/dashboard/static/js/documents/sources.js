// /documents: the repositories and files that the memory was filled from, and how fresh each is.

import { get } from "../lib/api.js";
import { breakable, fill, h, icon } from "../lib/dom.js";
import { ago, counted, day, moment, number, setTitle } from "../lib/format.js";
import { address, documentAddress, setAddress } from "../lib/router.js";
import { namespaceChoices } from "../lib/scopes.js";
import { viewer } from "../lib/session.js";
import { badge, pageHeader, select, toggle } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { empty, loading, region } from "../ui/states.js";

const PAGE = 50;
const PAUSE_MS = 200;
const OUTDATED = ["superseded", "deprecated"];

export async function sourcesPage(root, { params, signal }) {
  const filters = Object.fromEntries(["namespace", "name", "code"].map((name) => [name, params.get(name) ?? ""]));
  const body = h("");
  const load = region(body, signal);
  const change = (name) => (value) => {
    filters[name] = value;
    setAddress(address("/documents", filters), { replace: true });
    load((signal) => draw(filters, signal));
  };
  let pause;
  function find({ target, type }) {
    const name = target.value.trim();
    clearTimeout(pause);
    if (name === filters.name || signal.aborted) return;
    if (name && type === "input") pause = setTimeout(find, PAUSE_MS, { target });
    else change("name")(name);
  }
  setTitle("Documents");
  fill(root, loading());
  const choices = await namespaceChoices(signal);
  const controls = [
    h("input", {
      type: "search",
      "aria-label": "Find a document",
      placeholder: "Words of a title or path",
      "data-shortcut": true,
      value: filters.name,
      oninput: find,
      onchange: find,
    }),
    toggle("Source code", Boolean(filters.code), (on) => change("code")(on ? "1" : ""), "List source files instead"),
    select("Namespace", choices, filters.namespace || viewer.namespace, change("namespace")),
  ];
  fill(root, pageHeader("Documents", "Where the memory was filled from, and how fresh it is.", controls), body);
  await load((signal) => draw(filters, signal));
}

async function draw({ namespace, name, code }, signal) {
  namespace ||= viewer.namespace;
  const limit = Math.min(Math.max(PAGE, history.state?.documents ?? 0), 1000);
  const fetchPage = (paging) => get("/v1/documents", { namespace, name, code: Boolean(code), ...paging }, signal);
  const [page, repositories] = await Promise.all([
    fetchPage({ limit }),
    get("/v1/repositories", { namespace }, signal),
  ]);
  const list = h("ul.sources.surface", { "aria-label": "Documents" }, page.items.map(documentRow));

  async function addPage(cursor) {
    const next = await fetchPage({ cursor, limit: PAGE });
    list.append(...next.items.map(documentRow));
    history.replaceState({ ...history.state, documents: list.children.length }, "");
    return next.next;
  }
  const others = name && !page.total && (await fetchPage({ limit: 1, code: !code })).total;
  const elsewhere =
    others > 0 &&
    h(
      "a.button",
      { href: address("/documents", { namespace, name, code: code ? "" : 1 }) },
      `Show ${counted(others, code ? "document" : "source file")}`,
    );
  const nothing =
    name || code
      ? empty(
          "search",
          code ? "No source file matches" : "No document matches",
          "Try fewer words of its title or path.",
          elsewhere,
        )
      : empty("file-text", "No documents yet", "Run `clew sync` in a repository, or `clew ingest docs/`.");
  return h(
    ".stack",
    repositories.items.length > 0 &&
      h("ul.sources.surface", { "aria-label": "Synced repositories" }, repositories.items.map(repositoryRow)),
    page.items.length
      ? [
          h(".row.list-heading", h("h2", code ? "Source files" : "Files"), h("span.muted", number(page.total))),
          list,
          showMore(page.next, addPage),
        ]
      : nothing,
  );
}

function repositoryRow({ project, folder, commit, branch, synced_at, finished, documents, source_files, commits }) {
  const held = [counted(documents, "document"), counted(source_files, "source file"), counted(commits, "commit")];
  const at = commit && ` at ${commit.slice(0, 8)}${branch ? ` (${branch})` : ""}`;
  return h(
    "li",
    h("", h("b.row", icon("refresh-cw"), [project, folder].filter(Boolean).join("/")), h("small", held.join(" · "))),
    h(
      ".row.muted",
      !finished && badge("unfinished", { tone: "medium", title: "A sync is running, or was interrupted" }),
      h("time", { datetime: synced_at, title: moment(synced_at) }, `Synced ${ago(synced_at)}`, at),
    ),
  );
}

export const statusBadge = ({ status }) =>
  status && badge(status, { tone: OUTDATED.includes(status) ? "medium" : "neutral" });

function documentRow(source) {
  const { title, path, project, date, updated_at } = source;
  return h(
    "li",
    h(
      "a",
      { href: documentAddress(source) },
      h("b", { dir: "auto" }, breakable(title)),
      h("small", [project, path !== title && path].filter(Boolean).join(" / ")),
    ),
    h(
      ".row.muted",
      statusBadge(source),
      date && h("span", `Written ${day(date)}`),
      h("time", { datetime: updated_at, title: moment(updated_at) }, `Stored ${ago(updated_at)}`),
    ),
  );
}

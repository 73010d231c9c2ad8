// The newest memories, with filters of their own in the URL.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number, timezone } from "../lib/format.js";
import { KINDS } from "../lib/kinds.js";
import { address, render, setAddress } from "../lib/router.js";
import { homeScope, scopeFields } from "../lib/scopes.js";
import { button, select } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { empty, region } from "../ui/states.js";
import { memoryCard, memoryList } from "./card.js";
import { SHARED_FILTERS, moreFilters, sharedFields } from "./more-filters.js";

const PAGE = 30;
const MOST_RESTORED = 1000;
const FILTERS = ["scope", "kind", "show", "tag", "source", "since", "until", ...Object.keys(SHARED_FILTERS)];
const SHOWN = {
  live: ["Notes", { commits: false }],
  pinned: ["Pinned", { pinned: true }],
  commits: ["With commits", {}],
  chunks: ["With documents", { commits: false, chunks: true }],
  history: ["With superseded", { commits: false, history: true }],
  archived: ["With archived", { commits: false, include_archived: true }],
  all: ["Everything", { chunks: true, history: true, include_archived: true }],
};
/** Unless one is chosen, the first of these that has anything. A repository's commits would bury the notes. */
const UNCHOSEN = ["live", "commits", "chunks"];
const FIRST_STEPS =
  'Save one with `clew remember "…"`, bring a repository in with `clew sync`, or connect an agent with `clew setup claude-code`.';

export async function feed(stored, scopes, returning, signal) {
  const params = new URLSearchParams(location.search);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, params.get(name) ?? ""]));
  const [count, list, showing] = [h("span.muted"), h(""), h("")];
  const load = region(list, signal);
  const scope = () => filters.scope || homeScope();

  let unchosen = "live";
  const shown = () => (Object.hasOwn(SHOWN, filters.show) ? filters.show : unchosen);

  function fetchPage(paging, signal) {
    const { kind: kinds, tag: tags, source: sources, since, until } = filters;
    const fields = { ...scopeFields(scope()), ...SHOWN[shown()][1], kinds, tags, sources, since, until, timezone };
    return get("/v1/memories", { ...fields, ...sharedFields(filters), ...paging }, signal);
  }

  async function draw(limit, signal) {
    let page;
    for (unchosen of UNCHOSEN) if ((page = await fetchPage({ limit }, signal)).total || filters.show) break;
    if (!page.total) unchosen = "live";
    showing.firstChild.value = shown();
    fill(count, number(page.total));
    if (!page.items.length) return nothing(filters, stored);
    const cards = memoryList(page.items, "Feed");
    const noteLength = () => history.replaceState({ ...history.state, cards: cards.children.length }, "");
    noteLength();
    async function addPage(cursor) {
      const next = await fetchPage({ limit: PAGE, cursor }, signal);
      cards.append(...next.items.map((memory) => h("li", memoryCard(memory))));
      noteLength();
      return next.next;
    }
    return [cards, showMore(page.next, addPage)];
  }

  const change = (name) => (value) => {
    filters[name] = value;
    setAddress(address("/memories", filters), { replace: true });
    load((signal) => draw(PAGE, signal));
  };
  const inputs = [
    ["tag", "Tag"],
    ["source", "Source"],
    ["since", "From", { type: "date" }],
    ["until", "To", { type: "date" }],
  ];
  const [reveal, extra] = moreFilters("more-filters", inputs, filters, (name, value) => change(name)(value));
  const selects = [
    select("Feed scope", scopes, scope(), change("scope")),
    select("Feed kind", [["", "Any kind"], ...KINDS.map((kind) => [kind, kind])], filters.kind, change("kind")),
    fill(
      showing,
      select(
        "Show",
        Object.entries(SHOWN).map(([name, [label]]) => [name, label]),
        shown(),
        change("show"),
      ),
    ),
  ];
  await load((signal) =>
    draw(Math.min(Math.max(PAGE, (returning && history.state?.cards) || 0), MOST_RESTORED), signal),
  );
  return h(".stack", h(".row.list-heading", h("h2", "Newest"), count, h(".row.end", selects, reveal)), extra, list);
}

function nothing(filters, stored) {
  const reset = (label, fields) =>
    button(label, () => (setAddress(address("/memories", fields), { replace: true }), render()));
  if (Object.values(filters).some(Boolean))
    return empty("inbox", "No memory matches", "Loosen a filter, or clear them all.", reset("Clear filters"));
  const elsewhere = stored.slice(1).length > 0;
  return empty(
    "inbox",
    "No memories here yet",
    FIRST_STEPS,
    elsewhere && reset("Look in all namespaces", { scope: "all" }),
  );
}

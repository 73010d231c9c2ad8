// The entities that memories name most, and the corrections made so far.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { memoryCount, number } from "../lib/format.js";
import { address } from "../lib/router.js";
import { showMore } from "../ui/paging.js";
import { empty } from "../ui/states.js";
import { correctionList } from "./corrections.js";
import { entityAddress, named } from "./entity.js";

const PAGE = 36;
const NONE =
  "Clew finds services, people, files and tickets in memories as they are saved. Save one that names something, or choose another namespace.";

export async function directory(namespace, type, signal) {
  const fetchPage = (fields) => get("/v1/entities", { namespace, type, limit: PAGE, ...fields }, signal);
  const [page, corrections] = await Promise.all([fetchPage(), correctionList(namespace, signal)]);
  if (!page.items.length && !type) return h(".stack", empty("waypoints", "No entities yet", NONE), corrections);
  const tiles = h("ul.tiles", { "aria-label": "Entities" }, page.items.map(tile));
  const types = [...new Set(["", ...Object.keys(page.types), type])];
  const chips = types.map((each) =>
    h(
      "a.chip",
      { href: address("/graph", { view: "entities", namespace, type: each }), "aria-current": each === type },
      each || "all types",
    ),
  );

  async function addPage(cursor) {
    const next = await fetchPage({ cursor });
    tiles.append(...next.items.map(tile));
    return next.next;
  }
  const heading = h(
    ".row.list-heading",
    h("h2", "Most mentioned"),
    h("span.muted", number(page.total ?? page.items.length)),
    h(".chips.end", chips),
  );
  return h(".stack", heading, tiles, showMore(page.next, addPage), corrections);
}

function tile(entity) {
  return h(
    "li",
    h(
      "a.surface",
      { href: entityAddress(entity), title: entity.name },
      h("b", named(entity)),
      h("small", [entity.type, entity.named && memoryCount(entity.named)].filter(Boolean).join(" · ")),
    ),
  );
}

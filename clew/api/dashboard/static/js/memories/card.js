// A memory in a list.

import { h, icon } from "../lib/dom.js";
import { day, headline, moment } from "../lib/format.js";
import { documentAddress, memoryAddress, passageAddress } from "../lib/router.js";
import { badge } from "../ui/controls.js";
import { storedText } from "../ui/prose.js";

export const isCommit = (memory) => memory.source === "git" && "commit" in memory.metadata;
export const kindBadge = (memory) =>
  memory.type === "chunk"
    ? badge(memory.code === "test" ? "test" : memory.code ? "code" : "chunk", { icon: "file-text" })
    : h("span.kind", { "data-kind": memory.kind }, isCommit(memory) ? "commit" : memory.kind);
export const scopeOf = (memory) => [memory.namespace, memory.project].filter(Boolean).join(" / ");
export const titleOf = (memory) => memory.headings.slice(-2).join(" › ") || memory.title;

export function marks(memory) {
  return [
    memory.pinned && badge("pinned", { icon: "pin" }),
    memory.shared &&
      badge("shared", { icon: "share-2", tone: "info", title: "Linked with a copy in another namespace" }),
    memory.disputed && badge("disputed", { icon: "flag", tone: "danger", title: memory.dispute_reason }),
    memory.superseded_by && badge("superseded", { icon: "replace", tone: "medium" }),
    memory.outdated && badge(memory.outdated, { icon: "replace", tone: "medium", title: "Its document says so" }),
    memory.archived && badge("archived", { icon: "archive", tone: "medium" }),
  ];
}

const FIELDS_SHOWN = 3;
const SHORT_VALUE = 24;

/** The options are those of `markdown`. */
export function cardBody(memory, options = {}) {
  const title = titleOf(memory);
  // The link stretches over the body, so a memory without a title needs none of its own to be seen.
  const link = h("a.open", { href: memoryAddress(memory.id), "aria-label": title ? null : headline(memory) }, title);
  const text = storedText(memory, { ...options, linkTo: () => null });
  text.querySelectorAll("[tabindex]").forEach((block) => block.removeAttribute("tabindex"));
  return h(
    ".card-body",
    title ? h("h3", { dir: "auto" }, link) : link,
    text,
    h(
      ".row.meta",
      kindBadge(memory),
      h("span.scope", scopeOf(memory)),
      memory.document && source(memory),
      !(memory.document && memory.undated) && dated(memory.created_at),
      memory.author && h("span", memory.author),
      marks(memory),
      memory.successor &&
        h(
          "a.source",
          { href: documentAddress({ ...memory, path: memory.successor }) },
          icon("arrow-right"),
          "Successor",
        ),
      shortFields(memory.metadata),
    ),
  );
}

export const dated = (at) => h("time", { datetime: at, title: moment(at) }, day(at));

function shortFields(metadata) {
  const short = Object.entries(metadata).filter(([, value]) => String(value).length <= SHORT_VALUE);
  return short.slice(0, FIELDS_SHOWN).map(([key, value]) => h("span.pair-of", `${key}: ${[value].flat().join(", ")}`));
}

export const memoryCard = (memory) => h("article.card", { "data-id": memory.id }, cardBody(memory));

export function memoryList(memories, label) {
  return h(
    "ul.cards.joined",
    { "aria-label": label },
    memories.map((memory) => h("li", memoryCard(memory))),
  );
}

function source({ id, document, lines }) {
  const name = document.split("/").slice(-2).join("/");
  return h("a.source", { href: passageAddress(id), title: `Read ${document}` }, lines ? `${name}:${lines[0]}` : name);
}

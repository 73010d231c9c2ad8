// A memory in a list.

import { h, icon } from "../lib/dom.js";
import { day, headline, moment } from "../lib/format.js";
import { memoryAddress } from "../lib/router.js";
import { badge } from "../ui/controls.js";
import { condensed, prose } from "../ui/prose.js";

export const kindBadge = (memory) =>
  memory.type === "chunk"
    ? badge("chunk", { icon: "file-text" })
    : h("span.kind", { "data-kind": memory.kind }, memory.kind);
export const scopeOf = (memory) => [memory.namespace, memory.project].filter(Boolean).join(" / ");
export const titleOf = (memory) => memory.headings.slice(-2).join(" › ") || memory.title;

export function marks(memory) {
  return [
    memory.pinned && badge("pinned", { icon: "pin" }),
    memory.shared &&
      badge("shared", { icon: "share-2", tone: "info", title: "Linked with a copy in another namespace" }),
    memory.disputed && badge("disputed", { icon: "flag", tone: "danger", title: memory.dispute_reason }),
    memory.superseded_by && badge("superseded", { icon: "replace", tone: "medium" }),
    memory.archived && badge("archived", { icon: "archive", tone: "medium" }),
  ];
}

/** `text` stands in for the memory's own, and `decorate` is that of `prose`. */
export function cardBody(memory, { text = memory.text, decorate } = {}) {
  const title = titleOf(memory);
  // The link stretches over the body, so a memory without a title needs none of its own to be seen.
  const link = h("a.open", { href: memoryAddress(memory.id), "aria-label": title ? null : headline(memory) }, title);
  return h(
    ".card-body",
    title ? h("h3", { dir: "auto" }, link) : link,
    prose(memory.type === "chunk" ? condensed(text) : text, decorate),
    h(
      ".row.meta",
      kindBadge(memory),
      h("span.scope", scopeOf(memory)),
      memory.document
        ? source(memory)
        : h("time", { datetime: memory.created_at, title: moment(memory.created_at) }, day(memory.created_at)),
      marks(memory),
    ),
  );
}

export const memoryCard = (memory) => h("article.card", { "data-id": memory.id }, cardBody(memory));

export function memoryList(memories, label) {
  return h(
    "ul.cards.joined",
    { "aria-label": label },
    memories.map((memory) => h("li", memoryCard(memory))),
  );
}

function source({ document, lines }) {
  const name = document.split("/").slice(-2).join("/");
  return h("span.source", { title: document }, lines ? `${name}:${lines[0]}` : [icon("file-text"), name]);
}

// A memory in a list.

import { h, icon } from "../lib/dom.js";
import { day, headline, moment } from "../lib/format.js";
import { documentAddress, memoryAddress, passageAddress } from "../lib/router.js";
import { codeLink } from "../map/address.js";
import { badge } from "../ui/controls.js";
import { excerpt, holds, marked } from "../ui/excerpt.js";
import { prose, storedText } from "../ui/prose.js";
import { driftNotice } from "./drift.js";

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
const OPENING = 4000;
const DOUBLE_CLICK_MS = 300;

/** `wanted` is what to show and mark, as for `excerpt`. `drift: false` leaves that notice to the caller. */
export function cardBody(stored, { wanted, drift = true } = {}) {
  const memory = isCommit(stored) ? withSubject(stored) : stored;
  const title = titleOf(memory);
  const href = memoryAddress(memory.id);
  const link = title
    ? marked(h("a.open", { href }, title), wanted)
    : h("a.open.source", { href, "aria-label": `View: ${headline(memory)}` }, "View");
  const text = excerpt(drawn(memory, wanted), wanted);
  text.querySelectorAll("[tabindex]").forEach((block) => block.removeAttribute("tabindex"));

  let opening;

  /** The text is not inside the link, so that it can be selected and have links of its own. */
  function open(event) {
    clearTimeout(opening);
    if (event.button > 1 || event.target.closest("a, summary") || !getSelection().isCollapsed) return;
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey) return void window.open(href);
    // A mouse's click may be the first half of a double click, which selects a word.
    opening = setTimeout(follow, event.pointerType === "mouse" ? DOUBLE_CLICK_MS : 0);
  }

  function follow() {
    if (!link.isConnected || !getSelection().isCollapsed) return;
    link.focus({ preventScroll: true });
    link.click();
  }
  return h(
    ".card-body",
    { onclick: open, onauxclick: open },
    title && h("h3", { dir: "auto" }, link),
    text,
    drift && driftNotice(memory.drift),
    h(
      ".row.meta",
      kindBadge(memory),
      h("span.scope", scopeOf(memory)),
      memory.document && source(memory),
      memory.code && mapLink(memory),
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
      !memory.code && shortFields(memory.metadata),
      !title && link,
    ),
  );
}

/** A commit's first line is its title, and of its metadata people want the hash and the release. */
function withSubject(commit) {
  const [subject, ...body] = commit.text.split("\n");
  const { commit: hash, release } = commit.metadata;
  const metadata = { commit: String(hash).slice(0, 8), ...(release && { release }) };
  return commit.title ? commit : { ...commit, title: subject, text: body.join("\n"), metadata };
}

/** The text, and the other fields that have something wanted. A hit has only a snippet of its details. */
function drawn(memory, wanted) {
  const text = storedText(wanted ? memory : { ...memory, text: memory.text.slice(0, OPENING) });
  const details = memory.details ?? (memory.has_details && wanted && !holds(text, wanted) ? memory.snippet : null);
  for (const [label, value] of Object.entries({ Why: memory.why, Impact: memory.impact, Details: details })) {
    const field = wanted && value && memory.type === "fact" && prose(`**${label}:** ${value}`);
    if (field && holds(field, wanted)) text.append(...field.childNodes);
  }
  return text;
}

export function mapLink({ project, namespace, document: path, lines }) {
  return h(
    "a.source",
    { href: codeLink({ project, namespace, path, line: lines?.[0] }) },
    icon("waypoints"),
    "On the map",
  );
}

export const dated = (at) => h("time", { datetime: at, title: moment(at) }, day(at));

function shortFields(metadata) {
  const short = Object.entries(metadata).filter(([, value]) => String(value).length <= SHORT_VALUE);
  return short.slice(0, FIELDS_SHOWN).map(([key, value]) => h("span.pair-of", `${key}: ${[value].flat().join(", ")}`));
}

export const memoryCard = (memory, wanted) => h("article.card", { "data-id": memory.id }, cardBody(memory, { wanted }));

/** `wantedIn(memory)` gives what its card is to show. */
export function memoryList(memories, label, wantedIn) {
  return h(
    "ul.cards.joined",
    { "aria-label": label },
    memories.map((memory) => h("li", memoryCard(memory, wantedIn?.(memory)))),
  );
}

function source({ id, document, lines }) {
  const name = document.split("/").slice(-2).join("/");
  return h("a.source", { href: passageAddress(id), title: `Read ${document}` }, lines ? `${name}:${lines[0]}` : name);
}

// Two memories side by side, with the words that only one of them has marked.

import { fill, h } from "../lib/dom.js";
import { memoryAddress } from "../lib/router.js";
import { dated, kindBadge, marks, scopeOf } from "../memories/card.js";
import { driftNotice } from "../memories/drift.js";
import { inline } from "../ui/prose.js";

export const DECISIONS = {
  replace: { key: "r", label: "Replace", meaning: "The later one replaces the earlier." },
  same: { key: "s", label: "Same", meaning: "They are one fact." },
  both: { key: "b", label: "Both true", meaning: "Both are true." },
};
const WORD = /([\p{L}\p{N}]+(?:[.:_/-][\p{L}\p{N}]+)*)/u;
const PARTS = ["why", "impact", "details", "tags", "files"];
const textOf = (memory, name) => [memory[name] ?? ""].flat().join(", ");

export const sideBySide = ({ earlier, later }) =>
  h(".sides", side("Earlier", earlier, later), side("Later", later, earlier));

/** All that a memory says. Words are marked only in a field that `other` has too. */
export function side(label, memory, other) {
  const theirs = other && ["title", "text", ...PARTS].map((name) => textOf(other, name).toLowerCase());
  const known = new Set(theirs?.join("\n").split(WORD));
  const isNew = (name, word) => other && textOf(other, name) && !known.has(word.toLowerCase());
  function marked(name) {
    const mark = (text) =>
      text.split(WORD).map((part, place) => (place % 2 && isNew(name, part) ? h("mark", part) : part));
    return inline(textOf(memory, name))
      .flat()
      .map((it) => (it instanceof Element ? fill(it, mark(it.textContent)) : mark(it)));
  }
  const parts = PARTS.filter((name) => textOf(memory, name));
  return h(
    "article.side",
    { "aria-label": label },
    h(".row", h("h3", h("a", { href: memoryAddress(memory.id) }, label)), h("span.muted", dated(memory.created_at))),
    h(
      ".said",
      memory.title && h("h4", { dir: "auto" }, marked("title")),
      h("p", { dir: "auto" }, marked("text")),
      parts.length > 0 &&
        h(
          "dl.facts",
          parts.map((name) => [h("dt", name), h("dd", { dir: "auto" }, marked(name))]),
        ),
    ),
    other && driftNotice(memory.drift),
    h(
      ".row.meta",
      kindBadge(memory),
      h("span.scope", scopeOf(memory)),
      memory.author && h("span", memory.author),
      marks(memory),
    ),
  );
}

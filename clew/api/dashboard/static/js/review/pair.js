// Two memories side by side. Where they are mostly alike, the words that only one of them has are marked.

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
/** The share of their words that two texts must have in common. */
const ALIKE = 0.5;
const PARTS = ["why", "impact", "details", "tags", "files"];
const textOf = (memory, name) => [memory[name] ?? ""].flat().join(", ");

export const sideBySide = ({ earlier, later }) =>
  h(".sides", side("Earlier", earlier, later), side("Later", later, earlier));

/** Between two wordings of a thing, nearly every word would be marked. */
function areAlike(...texts) {
  const [one, other] = texts.map((text) => new Set(text.toLowerCase().match(new RegExp(WORD, "gu"))));
  const shared = [...one].filter((word) => other.has(word)).length;
  return 2 * shared >= ALIKE * (one.size + other.size);
}

/** All that a memory says. Words are marked only in a field that is much like the same field of `other`. */
export function side(label, memory, other) {
  const theirs = other && ["title", "text", ...PARTS].map((name) => textOf(other, name).toLowerCase());
  const known = new Set(theirs?.join("\n").split(WORD));
  function marked(name) {
    if (!other || !areAlike(textOf(memory, name), textOf(other, name))) return inline(textOf(memory, name));
    const mark = (text) =>
      text.split(WORD).map((part, place) => (place % 2 && !known.has(part.toLowerCase()) ? h("mark", part) : part));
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

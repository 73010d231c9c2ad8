// Two memories side by side, with the words that only one of them has marked.

import { h } from "../lib/dom.js";
import { memoryAddress } from "../lib/router.js";
import { dated, kindBadge, marks, scopeOf } from "../memories/card.js";

const WORD = /([\p{L}\p{N}]+(?:[.:_/-][\p{L}\p{N}]+)*)/u;
const wholeText = (memory) => [memory.title, memory.text].filter(Boolean).join("\n");

export const sideBySide = ({ earlier, later }) =>
  h(".sides", side("Earlier", earlier, later), side("Later", later, earlier));

function side(label, memory, other) {
  const theirs = new Set(wholeText(other).toLowerCase().split(WORD));
  const parts = wholeText(memory)
    .split(WORD)
    .map((part, place) => (place % 2 && !theirs.has(part.toLowerCase()) ? h("mark", part) : part));
  return h(
    "article.side",
    { "aria-label": label },
    h(".row", h("h3", h("a", { href: memoryAddress(memory.id) }, label)), h("span.muted", dated(memory.created_at))),
    h("p", { dir: "auto" }, parts),
    h(
      ".row.meta",
      kindBadge(memory),
      h("span.scope", scopeOf(memory)),
      memory.author && h("span", memory.author),
      marks(memory),
    ),
  );
}

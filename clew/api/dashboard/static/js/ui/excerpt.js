// Cutting drawn text down to what a card is there to show, and marking that.
// What is wanted is `{ find, every }`. `find(text)` gives spans `{ start, end, key }` in order; with `every`, one of
// each key is kept in view, however far apart they are.

import { h } from "../lib/dom.js";

const WHOLE = { characters: 420, lines: 6 };
const FURTHER = { characters: 160, lines: 2 };
const LEAD_IN = 90;
const MOST_TRIED = 100;
const RUN = 4;
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}";
const LETTER = `[[\\p{L}\\p{N}]--[${UNSPACED}]]`;
const WORD = new RegExp(`[${UNSPACED}]|${LETTER}+`, "gv");
const BLOCKS = "p, li, tr, pre, h4, blockquote";

const escaped = (text) => text.replaceAll(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll(/\s+/g, "\\s+");

/** `choices` are `[key, text]`. */
function finding(choices, ending) {
  const sorted = choices.toSorted((one, other) => other[1].length - one[1].length);
  const pattern = new RegExp(
    `(?<!${LETTER})(?:${sorted.map(([, text]) => `(${escaped(text)})`).join("|")})${ending}`,
    "giv",
  );
  return (text) =>
    [...(sorted.length ? text.matchAll(pattern) : [])].map((found) => ({
      start: found.index,
      end: found.index + found[0].length,
      key: sorted[found.slice(1).findIndex(Boolean)][0],
    }));
}

/** The words that begin with one of these. */
export const terms = (stems) => ({
  find: finding(
    stems.filter((stem) => stem.length > 2 || /\d\d|[^\0-\u024f]/.test(stem)).map((stem) => [stem, stem]),
    `${LETTER}*`,
  ),
});

/** Each thing is a list of its spellings. */
export const names = (things) => ({
  find: finding(
    things.flatMap((spellings, key) => spellings.filter(Boolean).map((name) => [key, name])),
    `(?!${LETTER})`,
  ),
  every: true,
});

/** Each place where it stands, and not just one. */
export const everywhere = ({ find }) => ({
  find: (text) => find(text).map((span) => ({ ...span, key: span.start })),
  every: true,
});

/** The runs of words that this element has too. */
export function quotedIn(element) {
  const runsOf = (text) => {
    const words = [...text.matchAll(WORD)];
    return words.slice(RUN - 1).map((last, place) => ({
      start: words[place].index,
      end: last.index + last[0].length,
      key: words
        .slice(place, place + RUN)
        .join(" ")
        .toLowerCase(),
    }));
  };
  const said = new Set(runsOf(flattened(element).text).map((run) => run.key));
  return {
    find: (text) =>
      merged(
        runsOf(text).filter((run) => said.has(run.key)),
        3,
      ),
    every: true,
  };
}

export const holds = (element, wanted) => wanted.find(flattened(element).text).length > 0;

export function marked(element, wanted) {
  const { text, nodes } = flattened(element);
  redraw(nodes, text, wanted?.find(text) ?? [], [{ start: 0, end: text.length }]);
  return element;
}

export function excerpt(element, wanted) {
  const { text, nodes } = flattened(element);
  const spans = wanted?.find(text) ?? [];
  const kept = stretches(text, spans, wanted?.every);
  // A table keeps its header for as long as it keeps a row.
  redraw(
    nodes.filter(({ node }) => !node.parentElement.closest("thead")),
    text,
    spans,
    kept,
  );
  if (kept[0].start === 0 && kept[0].end >= text.trimEnd().length) return element;
  for (const part of element.querySelectorAll(":not(td, th)")) if (!part.textContent.trim()) part.remove();
  for (const table of element.querySelectorAll(".scrolls:not(:has(tbody))")) table.remove();
  return element;
}

/** The element's text, with a line for each block, and where each text node starts in it. */
function flattened(element) {
  let [text, ended] = ["", 0];
  const nodes = [];
  const endLine = () => text.length > ended && (ended = (text += "\n").length);
  (function read(node) {
    if (node.nodeType === Node.TEXT_NODE) {
      nodes.push({ node, start: text.length });
      text += node.data;
      return;
    }
    const isBlock = node.matches(BLOCKS);
    if (isBlock) endLine();
    if (node.matches(":is(td, th):not(:first-child)")) text += " ";
    node.childNodes.forEach(read);
    if (isBlock) endLine();
  })(element);
  return { text, nodes };
}

/** The stretch with most of what is wanted, the opening one if no other has more. */
function stretches(text, spans, every) {
  const has = (stretch, span) => stretch.start <= span.start && span.end <= stretch.end;
  const worth = (stretch) => new Set(spans.filter((span) => has(stretch, span)).map((span) => span.key)).size;
  const firsts = [...new Map(spans.toReversed().map((span) => [span.key, span])).values()];
  const tried = [{ start: 0, end: 0 }, ...spans.slice(0, MOST_TRIED), ...firsts].map((span) =>
    around(text, span, WHOLE),
  );
  const worths = tried.map(worth);
  const kept = [tried[worths.indexOf(Math.max(...worths))]];
  for (const first of every ? firsts : [])
    if (!spans.some((span) => span.key === first.key && kept.some((stretch) => has(stretch, span))))
      kept.push(around(text, first, FURTHER));
  return merged(
    kept.sort((one, other) => one.start - other.start),
    1,
  );
}

/** It begins with a line or else a sentence, and ends with a line, where those are near. No word is cut. */
function around(text, span, { characters, lines }) {
  const lead = `\n${text}`.slice(Math.max(span.start - LEAD_IN, 0), span.start + 1);
  const before = [/(?<=\n).*$/, /(?<=[.!?] ).*$/, /(?<= ).*$/, /$/].map((edge) => edge.exec(lead)).find(Boolean);
  const start = span.start - before[0].length;
  const reach = text
    .slice(start, start + characters)
    .split("\n", lines)
    .join("\n");
  const end = Math.max(start + reach.trimEnd().length, span.end);
  const [after] = /^.{0,60}(?=\n)|^\S{0,40}/u.exec(`${text.slice(end, end + 130)}\n`);
  return { start, end: end + after.length };
}

function merged(spans, gap) {
  const found = [];
  for (const span of spans) {
    if (found.length && span.start <= found.at(-1).end + gap) found.at(-1).end = Math.max(found.at(-1).end, span.end);
    else found.push({ ...span });
  }
  return found;
}

function redraw(nodes, text, spans, kept) {
  const shown = spans.filter((span) => kept.some((stretch) => span.end > stretch.start && span.start < stretch.end));
  for (const { node, start } of nodes) {
    const within = (list, from, to) =>
      list
        .filter((each) => each.end > from && each.start < to)
        .map((each) => [Math.max(each.start, from), Math.min(each.end, to), each]);
    const parts = within(kept, start, start + node.length).map(([from, to, stretch]) => {
      const opening = from !== stretch.start || from === 0 ? "" : text[from - 1] !== "\n" ? " … " : "\n";
      // What is the first that is kept of its block needs nothing to part it from the rest.
      const pieces = [kept[0] === stretch || from === start ? opening.trimStart() : opening];
      for (const [first, last] of within(shown, from, to)) {
        pieces.push(text.slice(from, first), h("mark", text.slice(first, last)));
        from = last;
      }
      const isCut = to === stretch.end && /\S/.test(text.slice(to, to + 200));
      return [...pieces, text.slice(from, to), isCut ? " …" : ""];
    });
    node.replaceWith(...parts.flat().filter(Boolean));
  }
}

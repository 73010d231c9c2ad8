// A document drawn whole, and then the cited passage marked in it.
// An anchor stands where each passage begins, so a passage is whatever lies between its anchor and the next.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { documentAddress, memoryAddress } from "../lib/router.js";
import { marks } from "../memories/card.js";
import { referencesIn, webAddress } from "../ui/markdown.js";
import { documentText, syntaxOf } from "../ui/prose.js";
import { IN_LINE, joinedCode, joinedProse, runsOf } from "./joining.js";

const DEFINES_A_LINK = /^[ >]*\[.+\]:/m;
const DOCUMENT = /\.(md|mdx|markdown|rst|adoc|org)$/i;
const HOLDS_ONLY_ITEMS = "ul, ol, table, thead, tbody, tr";

/** Returns `draw(first, end)`, which gives an element with those passages, and their anchors by place. */
export function wholeDocument(source) {
  const { passages } = source;
  const drawBody = source.format === "code" ? codeDrawer(source) : proseDrawer(source);
  return function draw(first, end) {
    const anchors = new Map(passages.slice(first, end).map((passage, place) => [first + place, anchor(passage)]));
    const element = h("article.reader.surface", drawBody(first, end, anchors));
    placeWithinLines(element, anchors);
    const cited = passages.findIndex((passage) => passage.id === source.cited);
    const next = [...anchors].find(([place, each]) => place > cited && element.contains(each))?.[1];
    if (element.contains(anchors.get(cited) ?? null)) markBetween(element, anchors.get(cited), next);
    return { element, anchors };
  };
}

function anchor(passage) {
  const label = passage.lines ? `L${passage.lines[0]}` : "¶";
  const link = h("a.margin", {
    href: memoryAddress(passage.id),
    title: "This passage's own page",
    "aria-label": `Passage at ${label}`,
    "data-label": label,
  });
  return h("span.anchor", link, h("span.row", marks(passage)));
}

/** The options with which a section's rows are drawn. `atLine(Infinity)` gives the anchors that are left. */
function placing({ starts }, first, end, anchors) {
  const waiting = starts.filter((start) => anchors.has(start.place) && !start.inLine).reverse();
  const [opening, following] = [first, end].map((place) => starts.find((start) => start.place === place));
  function atLine(row) {
    const due = [];
    while (waiting.at(-1)?.row <= row) due.push(anchors.get(waiting.pop().place));
    return due;
  }
  const from = opening && opening !== starts[0] ? opening.row : 0;
  return { from, to: following ? following.row + Boolean(following.inLine) : Infinity, atLine };
}

function proseDrawer(source) {
  const { passages } = source;
  const [runs, syntax] = [runsOf(passages), syntaxOf(source.path, source.format ?? undefined)];
  const defining = runs.filter((run) => passages.slice(...run).some(({ text }) => DEFINES_A_LINK.test(text)));
  const references = referencesIn(defining.map((run) => joinedProse(source, run).rows.join("\n")));
  const linkTo = (href) => webAddress(href) ?? linkWithin(source, href);

  function section(run, first, end, anchors) {
    const joined = joinedProse(source, run);
    const options = { ...placing(joined, first, end, anchors), references, linkTo };
    const { headings } = passages[run[0]];
    const trail = run[0] > first ? passages[run[0] - 1].headings : [source.title];
    const level = headings.findIndex((heading, depth) => heading !== trail[depth]);
    const opened = headings.slice(level < 0 ? headings.length : level).map((heading, place) => {
      const tag = `h${Math.min(Math.max(level + place + 1, 2), 4)}`;
      return h(tag, { dir: "auto" }, !place && options.atLine(0), heading);
    });
    return [opened, documentText(joined.rows.join("\n"), syntax, options), options.atLine(Infinity)];
  }
  return (first, end, anchors) =>
    h(
      ".prose",
      { dir: "auto" },
      runs.filter((run) => run[1] > first && run[0] < end).map((run) => section(run, first, end, anchors)),
    );
}

function linkWithin(source, href) {
  const own = `file:///${source.path.split("/").map(encodeURIComponent).join("/")}`;
  const target = URL.canParse(href, own) && new URL(href, own);
  if (!target || target.protocol !== "file:" || href.startsWith("#") || !DOCUMENT.test(target.pathname)) return null;
  const path = decodeURIComponent(target.pathname.slice(1).replaceAll(/%(?![\da-f]{2})/gi, "%25"));
  return documentAddress({ ...source, path });
}

function codeDrawer(source) {
  const joined = joinedCode(source);
  const { rows, numbers } = joined;
  return (first, end, anchors) => {
    const { from, to, atLine } = placing(joined, first, end, anchors);
    const lines = rows.slice(from, to).map((text, place) => {
      const [row, next] = [from + place, (numbers[from + place - 1] ?? 0) + 1];
      const missing = numbers[row] - next;
      const said = missing > 2 ? `Lines ${number(next)} to ${number(numbers[row] - 1)} are not stored` : "";
      return [
        missing > 0 && h("span.code-line.missing", { "data-line": "⋮", "data-said": said }),
        h("span.code-line", { "data-line": numbers[row] }, atLine(row), text, "\n"),
      ];
    });
    return h("pre.numbered", { "--digits": String(numbers.at(-1) ?? 1).length }, lines);
  };
}

function placeWithinLines(element, anchors) {
  const [walker, found] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) if (IN_LINE.test(walker.currentNode.data)) found.push(walker.currentNode);
  for (const node of found)
    node.replaceWith(...node.data.split(IN_LINE).map((part, place) => (place % 2 ? (anchors.get(+part) ?? "") : part)));
}

/** Marks the largest nodes that lie wholly between the two anchors. */
function markBetween(element, anchor, next) {
  function outermost(node) {
    while (node.parentNode.parentNode !== element && !node.previousSibling) node = node.parentNode;
    return node;
  }
  const [start, stop] = [outermost(anchor), next && outermost(next)];
  let isInside = false;
  (function mark(parent) {
    let run = [];
    const flush = () => (run.length > 0 && markRun(run, parent), (run = []));
    for (const node of [...parent.childNodes]) {
      if (node === start) isInside = true;
      if (node === stop) isInside = false;
      if (node !== stop && ((node !== start && node.contains(start)) || (stop && node.contains(stop)))) {
        flush();
        mark(node);
      } else if (isInside) run.push(node);
      else flush();
    }
    flush();
  })(element.firstChild);
}

function markRun(nodes, parent) {
  const isBlock = (node) => node.matches?.("p, ul, ol, pre, div, blockquote, hr, h2, h3, h4, .code-line");
  let marked = nodes;
  if (!parent.matches(HOLDS_ONLY_ITEMS)) {
    marked = [h(nodes.some(isBlock) ? "div" : "span")];
    nodes[0].before(marked[0]);
    marked[0].append(...nodes);
  }
  for (const node of marked) {
    node.classList.add("passage");
    node.ariaCurrent = "location";
  }
}

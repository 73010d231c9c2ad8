// Markdown as elements. Only markdown-it's tokens are used and never its HTML, so stored markup stays text.

import MarkdownIt from "../../vendor/markdown-it.js";
import { h } from "../lib/dom.js";

const DOCUMENTS = new MarkdownIt({ html: false });
// A note is typed rather than authored: its backslashes, indents and `#` mean themselves.
const NOTES = new MarkdownIt({ html: false }).disable(["escape", "entity", "code", "heading", "lheading", "reference"]);
// Only the blocks that are drawn have their words parsed.
for (const parser of [DOCUMENTS, NOTES]) parser.core.ruler.disable("inline");
const CONTAINERS = new Set("p ul ol li blockquote table thead tbody tr th td strong em s".split(" "));

export const webAddress = (href) => (/^https?:\/\//i.test(href) ? href : null);

/** What every way of drawing a text takes, with the defaults. Lines count from 0. */
export const DRAWING = {
  /** A link's address, or nothing to leave it as text. */
  linkTo: webAddress,
  /** Only the lines from `from` up to `to` are drawn, as they look within the whole. */
  from: 0,
  to: Infinity,
  /** What to put where this line begins. */
  atLine: () => null,
};

/** `decorate` turns each run of plain text into nodes. `references` are those of `referencesIn`. */
export function markdown(text, given) {
  const options = { ...DRAWING, isDocument: false, decorate: (plain) => plain, ...given };
  const parser = options.isDocument ? DOCUMENTS : NOTES;
  const env = { references: { ...options.references } };
  return build(parser.parse(text, env), { ...options, parser, env, line: 0 });
}

/** The links that these parts of a document define. */
export function referencesIn(texts) {
  const env = {};
  for (const text of texts) DOCUMENTS.parse(text, env);
  return env.references;
}

export function writtenLink(href, children) {
  const outside = webAddress(href ?? "") && { target: "_blank", rel: "noreferrer" };
  return href ? h("a.written", { href, ...outside }, children) : children;
}

/** `rows` begin at the line `first`. */
export function codeBlock(rows, first, { from, to, atLine }) {
  const skipped = Math.max(from - first, 0);
  const shown = rows.slice(skipped, Math.max(to - first, 0));
  const lines = shown.map((row, place) => [atLine(first + skipped + place), row, place < shown.length - 1 && "\n"]);
  return h("pre", { tabindex: 0 }, lines);
}

function build(tokens, state) {
  const open = [{ children: [] }];
  for (const token of tokens) {
    const parent = open.at(-1);
    const isOutside = token.map && !parent.isHeader && (token.map[1] <= state.from || token.map[0] >= state.to);
    const isHeader = parent.isHeader || token.tag === "thead";
    const skipped = parent.skipped || (isOutside && !isHeader);
    state.line = token.map?.[0] ?? state.line;
    if (token.nesting === 1) {
      // Each item keeps its number, whichever of the others are left out.
      const value = token.tag === "li" && parent.token.tag === "ol" ? parent.next++ : null;
      open.push({ token, children: [], skipped, isHeader, value, next: Number(token.attrGet("start") ?? 1) });
      continue;
    }
    if (token.nesting === -1) open.pop();
    if (!skipped) open.at(-1).children.push(token.nesting ? container(parent, state) : leaf(token, state));
  }
  return open[0].children;
}

function container({ token, children, value }, { isDocument, linkTo }) {
  const { tag, markup, hidden } = token;
  if (hidden) return children;
  if (tag === "a") return writtenLink(linkTo(token.attrGet("href")), children);
  // In a note, `__init__` and `src/*/tests/*` are names.
  const isName = () => markup.startsWith("_") || /^\W/.test(children.flat(Infinity)[0] ?? "");
  if (["strong", "em"].includes(tag) && !isDocument && isName() && markup !== "**") return [markup, children, markup];
  if (/^h\d$/.test(tag)) return h("h4", children);
  const element = h(CONTAINERS.has(tag) ? tag : "span", { value }, children);
  return tag === "table" ? h(".scrolls", { tabindex: 0 }, element) : element;
}

function leaf(token, state) {
  const { type, content } = token;
  if (type === "inline") return words(token, state);
  if (type === "fence" || type === "code_block")
    return codeBlock(content.replace(/\n$/, "").split("\n"), state.line + (type === "fence"), state);
  if (type === "code_inline") return h("code", content);
  if (type === "image") return h("span.muted", content ? `(image: ${content})` : "(image)");
  if (type === "hr") return h("hr");
  if (type === "hardbreak" || type === "softbreak")
    return [state.runsOn && type === "softbreak" ? " " : "\n", state.atLine(++state.line)];
  return state.decorate(content);
}

function words({ content, map }, state) {
  const [rows, tokens] = [content.split("\n"), []];
  const skipped = rows.length > 1 ? Math.max(state.from - map[0], 0) : 0;
  const shown = rows.length > 1 ? rows.slice(skipped, state.to - map[0]) : rows;
  state.parser.inline.parse(shown.join("\n"), state.parser, state.env, tokens);
  // A table that was written in HTML is stored as such rows.
  state.runsOn = state.isDocument && !rows.slice(-2).every((row) => row.includes(" | "));
  return [state.atLine((state.line += skipped)), build(tokens, state)];
}

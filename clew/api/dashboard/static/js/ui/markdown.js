// Markdown as elements. Only markdown-it's tokens are used and never its HTML, so stored markup stays text.

import MarkdownIt from "../../vendor/markdown-it.js";
import { h } from "../lib/dom.js";

const DOCUMENTS = new MarkdownIt({ html: false });
// A note is typed rather than authored: its backslashes, indents and `#` mean themselves.
const NOTES = new MarkdownIt({ html: false }).disable(["escape", "entity", "code", "heading", "lheading", "reference"]);
const CONTAINERS = new Set("p ul ol li blockquote table thead tbody tr th td strong em s".split(" "));

/**
 * `decorate` turns each run of plain text into nodes. `linkTo` gives a link's address, or nothing to leave it as text.
 * Blocks that end before the line `from` are left out.
 */
export function markdown(
  text,
  { isDocument = false, decorate = (plain) => plain, linkTo = webAddress, from = 0 } = {},
) {
  const tokens = (isDocument ? DOCUMENTS : NOTES).parse(text, {});
  const first = tokens.findIndex((token) => token.level === 0 && token.map?.[1] > from);
  return build(tokens.slice(Math.max(first, 0)), { isDocument, decorate, linkTo });
}

export const webAddress = (href) => (/^https?:\/\//i.test(href) ? href : null);

function build(tokens, options) {
  const open = [{ children: [] }];
  for (const token of tokens) {
    if (token.nesting === 1) open.push({ token, children: [] });
    else {
      const made = token.nesting === -1 ? container(open.pop(), options) : leaf(token, options);
      open.at(-1).children.push(made);
    }
  }
  return open[0].children;
}

function container({ token, children }, { isDocument, linkTo }) {
  const { tag, markup, hidden } = token;
  if (hidden) return children;
  if (tag === "a") {
    const href = linkTo(token.attrGet("href"));
    const outside = webAddress(href ?? "") && { target: "_blank", rel: "noreferrer" };
    return href ? h("a.written", { href, ...outside }, children) : children;
  }
  // In a note, `__init__` and `src/*/tests/*` are names.
  const isName = markup.startsWith("_") || /^\W/.test([children].flat(Infinity)[0] ?? "");
  if (["strong", "em"].includes(tag) && !isDocument && isName && markup !== "**") return [markup, children, markup];
  if (/^h\d$/.test(tag)) return h("h4", children);
  const element = h(CONTAINERS.has(tag) ? tag : "span", { start: token.attrGet("start") }, children);
  return tag === "table" ? h(".scrolls", { tabindex: 0 }, element) : element;
}

function leaf({ type, content, children }, options) {
  if (type === "inline") return build(children, options);
  if (type === "fence" || type === "code_block") return h("pre", { tabindex: 0 }, content.replace(/\n$/, ""));
  if (type === "code_inline") return h("code", content);
  if (type === "image") return h("span.muted", content ? `(image: ${content})` : "(image)");
  if (type === "hr") return h("hr");
  if (type === "hardbreak" || type === "softbreak") return options.isDocument && type === "softbreak" ? " " : "\n";
  return options.decorate(content);
}

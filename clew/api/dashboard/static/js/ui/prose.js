// Stored text for reading.

import { h } from "../lib/dom.js";
import { markdown } from "./markdown.js";

const CODE = /(?<!`)`([^`\n]+)`(?!`)/;
const BOLD = /(?<![\w*/])\*\*(\w[^*\n]*)\*\*(?![\w/])/;
const MARKDOWN_FILE = /\.(md|markdown|mdx|ipynb)\b[^/]*$/i;

/** The options are those of `markdown`. */
export const prose = (text, options) => h(".prose", { dir: "auto" }, markdown(text, options));

/** A memory's text or a passage, as its file's format reads. */
export function storedText({ text, code, document, type }, options = {}) {
  if (code) return h(".prose", h("pre", { tabindex: 0 }, text.split("\n").slice(options.from).join("\n")));
  return prose(text, { isDocument: type === "chunk" && MARKDOWN_FILE.test(document), ...options });
}

/** One line, such as a message, with only its code and bold set as such. */
export function inline(text, decorate = (plain) => plain) {
  return text.split(CODE).map((part, place) => (place % 2 ? h("code", part) : emphasised(part, decorate)));
}

function emphasised(text, decorate) {
  return text.split(BOLD).map((part, place) => (place % 2 ? h("b", decorate(part)) : decorate(part)));
}

/** A `decorate` that marks the words that begin with one of these terms. */
export function marking(terms) {
  const escaped = terms.filter((term) => term.length > 2).map((term) => term.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!escaped.length) return undefined;
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])((?:${escaped.join("|")})\\p{L}*)`, "iu");
  return (plain) => plain.split(pattern).map((part, place) => (place % 2 ? h("mark", part) : part));
}

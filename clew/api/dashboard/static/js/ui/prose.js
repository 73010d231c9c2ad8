// Stored text for reading.

import { h } from "../lib/dom.js";
import { markdown } from "./markdown.js";
import { looksLikeCode, plain } from "./plain.js";

const CODE = /(?<!`)`([^`\n]+)`(?!`)/;
const BOLD = /(?<![\w*/])\*\*(\w[^*\n]*)\*\*(?![\w/])/;
const SYNTAXES = {
  markdown: /\.(md|markdown|mdown|mkd|mdx|mdc|md\.erb|qmd|rmd|ipynb)$/i,
  rst: /\.rst$/i,
  asciidoc: /\.(adoc|asciidoc)$/i,
  org: /\.org$/i,
  html: /\.(x?html?|mht|mhtml)$/i,
};
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})(.*)/;
const ITEM = /^\s*(?:[-*+]|\d+[.)]) /;
const REFERENCE = /(?<![\w\]])\[[^[\]\n]+\]\[([a-z][^[\]\n]*)\]/gi;

/** The options are those of `markdown`. */
export const prose = (text, options) => h(".prose", { dir: "auto" }, markdown(text, options));

/** How a document is written. `format` is the server's, where that is known. */
export function syntaxOf(path, format = "text") {
  if (format !== "text") return { markdown: "markdown", notebook: "markdown", html: "html" }[format] ?? "text";
  return Object.keys(SYNTAXES).find((name) => SYNTAXES[name].test(path)) ?? "text";
}

export const documentText = (text, syntax, options) =>
  syntax === "markdown" ? markdown(text, { isDocument: true, ...options }) : plain(text, { syntax, ...options });

/** A memory's text, or a passage by itself, as its file's format reads. */
export function storedText({ text, code, document, type }, options) {
  if (code) return h(".prose", h("pre", { tabindex: 0 }, text));
  if (type !== "chunk") return prose(text, options);
  const syntax = syntaxOf(document ?? "");
  const drawn = h(
    ".prose",
    { dir: "auto" },
    documentText(syntax === "markdown" ? mended(text) : text, syntax, options),
  );
  // It may hold only what a whole document hides, such as the targets of links.
  return drawn.textContent.trim() ? drawn : h(".prose", h("p.muted", text));
}

/** Markdown that was cut from its document, with what it needs of the rest: a fence's start, a list's depth, links. */
function mended(text) {
  const rows = text.split("\n");
  const place = rows.findIndex((row) => FENCE.test(row));
  const [, mark, language] = FENCE.exec(rows[place] ?? "") ?? [];
  const closes = place > 0 && !language.trim() && !/^\s*$|:\s*$/.test(rows[place - 1]) && !rows[place + 1]?.trim();
  if (closes) return `${rows[place].trimEnd()}\n${text}`;
  if (!mark && !rows.some((row) => ITEM.test(row)) && looksLikeCode(rows)) return `~~~\n${text}`;
  const labels = [...text.matchAll(REFERENCE)].map((found) => `[${found[1]}]: #\n\n`);
  const flush = text.replace(new RegExp(`^ {0,${/^ */.exec(text)[0].length}}`, "gm"), "");
  // Steps that are all written `1.` may have begun in an earlier passage, so no number would be sure.
  const isUnnumbered = flush.startsWith("1. ") && flush.includes("\n1. ") && !flush.includes("\n2. ");
  return labels.join("") + (isUnnumbered ? flush.replaceAll(/^1\. /gm, "-  ") : flush);
}

/** One line, such as a message, with only its code and bold set as such. */
export function inline(text) {
  return text.split(CODE).map((part, place) => (place % 2 ? h("code", part) : emphasised(part)));
}

const emphasised = (text) => text.split(BOLD).map((part, place) => (place % 2 ? h("b", part) : part));

// Stored text for reading: Markdown's code and bold are set as such, and all else is left as it was written.

import { h } from "../lib/dom.js";

const FENCE = /^ *```[^\n`]*\n(.*?)\n *``` *$\n?/ms;
const CODE = /(?<!`)`([^`\n]+)`(?!`)/;
const BOLD = /(?<![\w*/])\*\*(\w[^*\n]*)\*\*(?![\w/])/;
const LINK = /!?\[([^\][\n]+)\]\([^\s()]+\)/g;

/** `decorate` turns each run of plain text into nodes. */
export function prose(text, decorate = (plain) => plain) {
  const parts = text
    .split(FENCE)
    .map((part, place) => (place % 2 ? h("pre", { tabindex: 0 }, part) : inline(part, decorate)));
  return h(".prose", { dir: "auto" }, parts);
}

export function inline(text, decorate = (plain) => plain) {
  return text.split(CODE).map((part, place) => (place % 2 ? h("code", part) : emphasised(part, decorate)));
}

function emphasised(text, decorate) {
  return text.split(BOLD).map((part, place) => (place % 2 ? h("b", decorate(part)) : decorate(part)));
}

/** A document's Markdown for a card, where blank lines and link targets would take the room of its words. */
export function condensed(text) {
  return text
    .replaceAll(LINK, "$1")
    .replaceAll(/\n\s*\n/g, "\n")
    .trim();
}

/** A `decorate` that marks the words that begin with one of these terms. */
export function marking(terms) {
  const escaped = terms.filter((term) => term.length > 2).map((term) => term.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!escaped.length) return undefined;
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])((?:${escaped.join("|")})\\p{L}*)`, "iu");
  return (plain) => plain.split(pattern).map((part, place) => (place % 2 ? h("mark", part) : part));
}

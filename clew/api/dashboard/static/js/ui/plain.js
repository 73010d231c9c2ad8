// Text that is not Markdown, as elements: reStructuredText, AsciiDoc, Org, and what is stored of a web page or a PDF.
// Whatever is not recognised keeps its lines and their indentation.

import { h } from "../lib/dom.js";
import { DRAWING, codeBlock, writtenLink } from "./markdown.js";

const MARKER = /^\s*(?:[-*+•]|#\.|\(?\d+[.)]) +/;
const RULE = /^(?=.*(?:[|+]|[=-] +[=-]))(?=.*[=-]{2})[\s|+:=-]+$/;
const DIRECTIVE = /^\s*\.\. ([\w:-]+)::\s*(.*)/;
const CODE_DIRECTIVE = /^\s*\.\. (?:code-block|code|sourcecode|parsed-literal|doctest|testcode|math|raw|toctree)::/;
const UNSEEN = { rst: /^\s*\.\. _[^:]+:\s*$/, asciidoc: /^\[(?:source|listing|literal)\b.*\]$/ };
const RST_INLINE =
  /``(.+?)``(?!`)|(?<!\w):([\w:.-]+):`([^`]+)`|`([^`]+)`(_{0,2})|(?<![\w*])(\*\*?)(\w[^*\n]*?(?<=\S))\6(?![\w*])/gs;
const CODE_SPAN = /(?<!`)(`+)([^`\n]+)\1(?!`)/g;
const PHRASE = /^\p{Lu}\p{Ll}*(?:[ .][^(=;{]*)?:?$/u;
const FULL_LINE = 45;
const DEEPEST = 16;

const indentOf = (row) => /^\s*/.exec(row)[0].replaceAll("\t", "        ").length;
const textStart = (row) => MARKER.exec(row)?.[0].length ?? indentOf(row);
const isSentence = (row) => /^\s*(?:\S+ +){3}\S/.test(row) && !/[{};=|<]|\w\(| --?\w|^\s*(?:[$#]|\/\/)/.test(row);

const isIndented = (row) => indentOf(row) > 1 && Boolean(row.trim());

/** Whether these lines, of which nothing else is known, are code. Within code, a list's marks are indented. */
export function looksLikeCode(rows) {
  const filled = rows.filter((row) => row.trim());
  const isList = filled.some((row, place) => MARKER.test(row) && !(place > 0 && isIndented(row)));
  return filled.some(isIndented) && !isList && 2 * filled.filter(isSentence).length < filled.length;
}

/** `syntax` is `rst`, `asciidoc`, `org`, `html` or `text`. */
export function plain(text, given) {
  const options = { ...DRAWING, ...given };
  const rows = text.split("\n");
  const shown = blocks(rows, options.syntax).filter(({ start, end }) => end > options.from && start < options.to);
  return shown.map(({ draw, start, end }) => {
    if (draw === code) return code(rows.slice(start, end), start, options);
    const first = Math.max(start, options.from);
    return draw(rows.slice(first, Math.min(end, options.to)), first, options);
  });
}

/** Each has its lines and the function that draws them. */
function blocks(rows, syntax) {
  const found = [];
  function until(at, stops) {
    while (at < rows.length && !stops(rows[at])) at++;
    return at;
  }
  function add(draw, start, end) {
    while (end > start && !rows[end - 1].trim()) end--;
    if (start === end) return;
    // Unmarked code has blank lines too.
    if (draw === codeBlock && found.at(-1)?.draw === codeBlock) found.at(-1).end = end;
    else found.push({ draw, start, end });
  }
  const opens = (row) => closingOf(row, syntax) || (syntax === "rst" && /^\s*(?:\.\. |>>> )/.test(row));
  // In reStructuredText, what is indented under `::` is code.
  let literalUnder = Infinity;
  for (let at = 0, end; (at = until(at, (row) => row.trim())) < rows.length; at = end) {
    const [row, closing, under] = [rows[at], closingOf(rows[at], syntax), literalUnder];
    literalUnder = Infinity;
    if (indentOf(row) > under) add(code, at, (end = until(at, (each) => each.trim() && indentOf(each) <= under)));
    else if (closing && (end = until(at + 1, (each) => each.trim().toLowerCase() === closing)) < rows.length)
      add(code, at + 1, end++);
    else if (UNSEEN[syntax]?.test(row)) end = at + 1;
    else if (syntax === "rst" && CODE_DIRECTIVE.test(row))
      [end, literalUnder] = [until(at + 1, (each) => !/^\s+:[\w-]+:/.test(each)), indentOf(row)];
    else if (/^\s*>>> /.test(row)) add(code, at, (end = until(at, (each) => !each.trim())));
    else {
      end = until(at + 1, (each) => !each.trim() || opens(each));
      const [own, last] = [rows.slice(at, end), rows[end - 1]];
      if (own.some((each) => RULE.test(each))) add(code, at, end);
      else if (syntax !== "rst")
        guessed(own, syntax).forEach(([draw, start, stop]) => add(draw, at + start, at + stop));
      else {
        // A passage by itself may begin in the middle of code.
        add(!found.length && indentOf(row) > 1 && looksLikeCode(own) ? code : paragraphs, at, end);
        if (/::\s*$/.test(last) && !DIRECTIVE.test(last)) literalUnder = textStart(last);
      }
    }
  }
  return found;
}

/** For a line that opens code, the line that closes it. */
function closingOf(row, syntax) {
  const line = row.trim().toLowerCase();
  if (syntax === "asciidoc" && /^(?:([-.+])\1{3,}|[|,:]={3,})$/.test(line)) return line;
  if (syntax === "org") return /^#\+begin_(?:src|example)\b/.exec(line)?.[0].replace("begin", "end");
  return /^(`{3,})[^`]*$/.exec(line)?.[1];
}

/** A web page's code and tables are stored without marks, often on the line after a sentence. */
function guessed(rows, syntax) {
  const isRow = (row) => syntax === "html" && row.includes(" | ");
  const isTable = rows.filter(isRow).length > 1 && !rows.some(isIndented);
  const isSure = isTable ? isRow : isIndented;
  const mayBeCode = (row) => !isTable && row !== undefined && !isSentence(row) && !PHRASE.test(row);
  let [start, end] = [rows.findIndex(isSure), rows.findLastIndex(isSure) + 1];
  while (end && mayBeCode(rows[start - 1])) start--;
  while (end && mayBeCode(rows[end])) end++;
  // In a web page nothing else keeps its indentation.
  if (!end || !(syntax === "html" || looksLikeCode(rows.slice(start, end)))) return [[paragraphs, 0, rows.length]];
  return [
    [paragraphs, 0, start],
    [isTable ? table : codeBlock, start, end],
    [paragraphs, end, rows.length],
  ];
}

/** Without the indentation that only made it code. */
function code(rows, first, options) {
  const margin = rows.reduce((least, row) => (row.trim() ? Math.min(least, row.search(/\S/)) : least), Infinity);
  return codeBlock(
    rows.map((row) => row.slice(margin)),
    first,
    options,
  );
}

function table(rows, first, { atLine }) {
  const cells = (row, line) => row.split(" | ").map((cell, place) => h("td", !place && atLine(line), cell));
  const drawn = rows.map((row, place) => h("tr", cells(row, first + place)));
  return h(".scrolls", { tabindex: 0 }, h("table", h("tbody", drawn)));
}

/** Lines are filled again only where the format says that their ends mean nothing. */
function paragraphs(rows, first, options) {
  const isMarkup = ["rst", "asciidoc", "org"].includes(options.syntax);
  const parts = [];
  rows.forEach((row, place) => {
    const above = rows[place - 1] ?? "";
    const hangs = /^\s*(?:\.\. |:[\w -]+: )/.test(above) && indentOf(row) > indentOf(above);
    const isWrapped = above.trim().length >= FULL_LINE || (options.syntax === "rst" && !DIRECTIVE.test(above));
    const runsOn = isMarkup && place > 0 && isWrapped && (hangs || indentOf(row) === textStart(above));
    if (runsOn && !MARKER.test(row) && !/^\s*(?::[\w -]+:(?: |$)|\|)/.test(row)) parts.at(-1).rows.push(row);
    else parts.push({ rows: [row], line: first + place });
  });
  if (isMarkup) return parts.map((part, place) => paragraph(part, place > 0, options));
  const lines = parts.map(({ rows: [row], line }, place) => [place > 0 && "\n", options.atLine(line), spans(row)]);
  return h("p", lines);
}

function paragraph({ rows, line }, isClose, options) {
  const text = rows.map((row) => row.trim()).join(" ");
  return h(
    isClose ? "p.indented.close" : "p.indented",
    { "--indent": Math.min(indentOf(rows[0]), DEEPEST), "--hang": MARKER.exec(text)?.[0].length ?? 0 },
    options.atLine(line),
    options.syntax === "rst" ? rstParagraph(text, options) : spans(text),
  );
}

function rstParagraph(text, options) {
  const [, name, argument] = DIRECTIVE.exec(text) ?? [];
  if (!name) return rstInline(text.replace(/(?:^| )::$|:(?=:$)/, ""), options);
  const isSignature = /^[^\s(]+(?:\(.*\))?$/.test(argument);
  return [h("span.directive", name), " ", isSignature ? h("strong", argument) : rstInline(argument, options)];
}

function replaced(text, pattern, draw) {
  let done = 0;
  const parts = [...text.matchAll(pattern)].map((found) => {
    const before = text.slice(done, found.index);
    done = found.index + found[0].length;
    return [before, draw(found)];
  });
  return [parts, text.slice(done)];
}

const spans = (text) => replaced(text, CODE_SPAN, (found) => h("code", found[2]));

function rstInline(text, { linkTo }) {
  return replaced(text, RST_INLINE, ([, literal, role, named, quoted, link, stars, stressed]) => {
    if (literal) return h("code", literal);
    if (stars) return h(stars === "*" ? "em" : "strong", stressed);
    const [, label, target] = /^(.*?)\s*(?:<([^<>]*)>)?$/s.exec(named ?? quoted);
    if (link) return writtenLink(target && linkTo(target), label || target);
    if (["ref", "doc", "term"].includes(role)) return h("em", label || target);
    return h("code", role ? (label || target).replace(/^~(?:.*\.)?/, "") : quoted);
  });
}

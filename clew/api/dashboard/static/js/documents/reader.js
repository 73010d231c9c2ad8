// /documents/read: a whole document, open at the passage that was cited.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { day, setTitle } from "../lib/format.js";
import { address, documentAddress, memoryAddress } from "../lib/router.js";
import { viewer } from "../lib/session.js";
import { marks } from "../memories/card.js";
import { backButton } from "../ui/back.js";
import { facts } from "../ui/controls.js";
import { webAddress } from "../ui/markdown.js";
import { showMore } from "../ui/paging.js";
import { storedText } from "../ui/prose.js";
import { empty, loading, notice } from "../ui/states.js";
import { statusBadge } from "./sources.js";

const FENCE = /^ *(`{3,}|~{3,})/;

export async function readerPage(root, { params, signal, returning }) {
  const wanted = { namespace: viewer.namespace, ...Object.fromEntries(params) };
  const body = h("", loading());
  const bar = h(".row.reader-bar", backButton("/documents"));
  fill(root, bar, body);
  const source = await get("/v1/document", wanted, signal).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!source)
    return fill(body, empty("file-text", "No such document", "It was removed, or this token may not read it."));

  const draw = passageDrawer(source);
  const text = h("article.reader.surface", source.passages.map(draw));

  async function addPage(start) {
    const next = await get("/v1/document", { ...wanted, start }, signal);
    text.append(...next.passages.map(draw));
    return next.next;
  }
  const beginning = h("a.link", { href: address("/documents/read", { ...wanted, start: 0 }) }, "Read from the start");
  setTitle(source.title);
  bar.append(h("span.muted", [source.project, source.path].filter(Boolean).join(" / ")));
  fill(
    body,
    h(
      ".stack",
      header(source),
      source.start > 0 && notice(["This is a long document. ", beginning]),
      text,
      showMore(source.next, addPage),
    ),
  );
  const cited = text.querySelector("[aria-current]");
  if (cited && !returning) {
    cited.focus({ preventScroll: true });
    cited.scrollIntoView({ block: cited.offsetHeight < innerHeight * 0.8 ? "center" : "start" });
  }
}

function header(source) {
  const { title, date, author, successor, replaces, metadata } = source;
  const link = (other) => h("a.link", { href: documentAddress({ ...source, path: other }) }, other);
  const fields = Object.entries(metadata).map(([key, value]) => [key, [value].flat().join(", ")]);
  return [
    h(
      "header.memory-header",
      h("h1", { dir: "auto" }, title),
      h(
        ".row.meta",
        date && h("time", { datetime: date }, day(date)),
        author && h("span", author),
        statusBadge(source),
      ),
    ),
    successor && notice(["It is superseded by ", link(successor)], "warning"),
    replaces.map((earlier) => notice(["It supersedes ", link(earlier)])),
    fields.length > 0 && h("details", h("summary", "Metadata"), facts(fields)),
  ];
}

/** Draws passages in order. A heading is shown where it begins, and a fence that was cut is carried on. */
function passageDrawer(source) {
  const common = { type: "chunk", document: source.path, code: source.format === "code" };
  let [trail, fence] = [[source.title], ""];

  function linkTo(href) {
    if (webAddress(href)) return href;
    const target = URL.canParse(href, "file:///") && new URL(href, `file:///${encodeURI(source.path)}`);
    if (
      !target ||
      target.protocol !== "file:" ||
      href.startsWith("#") ||
      !/\.(md|mdx|markdown)$/i.test(target.pathname)
    )
      return null;
    return documentAddress({
      ...source,
      path: decodeURIComponent(target.pathname.slice(1).replaceAll(/%(?![\da-f]{2})/gi, "%25")),
    });
  }

  return (passage) => {
    const { id, headings, lines } = passage;
    const firstNew = headings.findIndex((heading, level) => heading !== trail[level]);
    const opened = firstNew < 0 ? [] : headings.slice(firstNew);
    const text = (opened.length ? "" : fence) + passage.text;
    [trail, fence] = [headings, common.code ? "" : openFence(text)];
    return h(
      "section.passage",
      { tabindex: -1, "aria-current": id === source.cited ? "location" : null },
      opened.map((heading, place) => h(`h${Math.min(Math.max(firstNew + place + 1, 2), 4)}`, { dir: "auto" }, heading)),
      storedText({ ...common, text }, { linkTo }),
      h(
        ".row.margin",
        marks(passage),
        h("a", { href: memoryAddress(id), title: "This passage's own page" }, lines ? `L${lines[0]}` : "¶"),
      ),
    );
  };
}

function openFence(text) {
  let open = "";
  for (const line of text.split("\n")) {
    const mark = FENCE.exec(line)?.[1];
    if (mark && (!open || mark.startsWith(open))) open = open ? "" : mark;
  }
  return open && `${open}\n`;
}

// /documents/read: a whole document, open at the passage that was cited.

import { get } from "../lib/api.js";
import { breakable, fill, h } from "../lib/dom.js";
import { day, setTitle } from "../lib/format.js";
import { documentAddress } from "../lib/router.js";
import { viewer } from "../lib/session.js";
import { mapLink } from "../memories/card.js";
import { backButton } from "../ui/back.js";
import { button, facts } from "../ui/controls.js";
import { empty, loading, notice } from "../ui/states.js";
import { statusBadge } from "./sources.js";
import { wholeDocument } from "./whole.js";

/** How many passages are drawn at first, and added by each click. */
const AT_ONCE = 200;

export async function readerPage(root, { params, signal, returning }) {
  const body = h("", loading());
  const bar = h(".row.reader-bar", backButton("/documents"));
  fill(root, bar, body);
  const source = await fetchWhole({ namespace: viewer.namespace, ...Object.fromEntries(params) }, signal).catch(
    (error) => {
      if (error.status !== 404) throw error;
    },
  );
  if (!source)
    return fill(body, empty("file-text", "No such document", "It was removed, or this token may not read it."));

  const [draw, text, count] = [wholeDocument(source), h(""), source.passages.length];
  let anchors;

  function show(first, end) {
    const drawn = draw(first, end);
    const more = (label, onclick) => h(".more", button(label, onclick));
    anchors = drawn.anchors;
    fill(
      text,
      first > 0 && more("Show earlier", () => extend(Math.max(first - AT_ONCE, 0), end, first)),
      drawn.element,
      end < count && more("Show more", () => extend(first, end + AT_ONCE, end - 1)),
    );
  }

  /** The passage at `steady` stays where it is on the screen, and the keyboard goes on from there. */
  function extend(first, end, steady) {
    const link = () => anchors.get(steady).firstChild;
    const { top } = link().getBoundingClientRect();
    show(first, end);
    history.replaceState({ ...history.state, passages: [first, end] }, "");
    scrollBy(0, link().getBoundingClientRect().top - top);
    link().focus({ preventScroll: true });
  }

  const cited = source.passages.findIndex((passage) => passage.id === source.cited);
  const first = Math.max(Math.min(cited - AT_ONCE / 2, count - AT_ONCE), 0);
  show(...((returning && history.state?.passages) || [first, first + AT_ONCE]));
  setTitle(source.title);
  bar.append(h("span.muted", [source.project, source.path].filter(Boolean).join(" / ")));
  fill(body, h(".stack", header(source), text));
  if (cited >= 0 && !returning) reveal([...text.querySelectorAll(".passage")], bar);
}

/** Every passage, since a list, a fence or a link may depend on any other. */
async function fetchWhole(wanted, signal) {
  const source = await get("/v1/document", { ...wanted, start: 0 }, signal);
  for (let page = source; page.next !== null; source.passages.push(...page.passages))
    page = await get("/v1/document", { ...wanted, start: page.next }, signal);
  return source;
}

/** In the middle of the screen, or from its top if it is too long for that. */
function reveal(parts, bar) {
  if (!parts.length) return;
  const [{ top }, { bottom }] = [parts[0], parts.at(-1)].map((part) => part.getBoundingClientRect());
  parts[0].tabIndex = -1;
  parts[0].focus({ preventScroll: true });
  scrollBy(0, top - Math.max((innerHeight - (bottom - top)) / 2, bar.offsetHeight + 12));
}

function header(source) {
  const { title, date, author, successor, replaces, metadata } = source;
  const cited = source.passages.find((passage) => passage.id === source.cited);
  const link = (other) => h("a.link", { href: documentAddress({ ...source, path: other }) }, other);
  const fields = Object.entries(metadata).map(([key, value]) => [key, [value].flat().join(", ")]);
  return [
    h(
      "header.memory-header",
      h("h1", { dir: "auto" }, breakable(title)),
      h(
        ".row.meta",
        date && h("time", { datetime: date }, day(date)),
        author && h("span", author),
        statusBadge(source),
        source.format === "code" && mapLink({ ...source, document: source.path, lines: cited?.lines }),
      ),
    ),
    successor && notice(["It is superseded by ", link(successor)], "warning"),
    replaces.map((earlier) => notice(["It supersedes ", link(earlier)])),
    fields.length > 0 && h("details", h("summary", "Metadata"), facts(fields)),
  ];
}

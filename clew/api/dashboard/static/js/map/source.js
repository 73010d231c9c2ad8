// Source with line numbers and colour. A name that is defined or called in it leads to its definition.

import { h } from "../lib/dom.js";
import { inPlace } from "./address.js";

const LINES_AT_ONCE = 100;
const FEW_BLANK = 3;
const WORD = /([\p{L}\p{N}_$]+)/u;
const ownName = (name) => name.split(".").at(-1);

/** `lineLink(number)` is the address with that line marked, and `onMark` is called when a click marks it. */
export function sourceView(place, { line: marked, linkTo, lineLink, onMark }) {
  const { outline, calls } = place.source;
  // The store keeps no licence, so many files would open on a screenful of nothing.
  const blank = place.source.lines.findIndex((pieces) => pieces.length > 0);
  const skipped = blank > FEW_BLANK && !(marked && marked <= blank) ? blank : 0;
  const [first, lines] = [place.source.first + skipped, place.source.lines.slice(skipped)];
  const others = outline.filter((each) => !place.of.some((shown) => shown.line === each.line));
  const named = Map.groupBy([...calls, ...others], (each) => each.line);

  // The lists beside it reach the same places by keyboard, without thousands of stops.
  function linked(text, targets) {
    return text.split(WORD).map((word) => {
      const fits = new Map(
        targets.filter((to) => ownName(to.name) === word).map((to) => [`${to.path}:${to.name}`, to]),
      );
      if (fits.size !== 1) return word;
      const [{ path, name, kind }] = fits.values();
      const attributes = { href: linkTo({ path, symbol: name }), tabindex: -1, title: `${name} in ${path}` };
      return h(kind ? "a.defined" : "a.called", attributes, word);
    });
  }

  function piece([kind, text], targets) {
    const content = targets && kind !== "comment" && kind !== "string" ? linked(text, targets) : text;
    return kind ? h("span", { "data-token": kind }, content) : content;
  }

  function row(pieces, number) {
    const [, tabs, spaces] = /^(\t*)( *)/.exec(pieces[0]?.[1] ?? "");
    const code = h(
      "code",
      { "--tabs": tabs.length, "--spaces": spaces.length },
      pieces.map((each) => piece(each, named.get(number))),
    );
    const attributes = { "data-line": number, "aria-current": number === marked ? "location" : null };
    return h(".line", attributes, h("a.number", { href: lineLink(number), tabindex: -1 }, String(number)), code);
  }

  function onclick(event) {
    const line = event.target.closest(".number")?.parentElement;
    if (line) inPlace(() => mark(line))(event);
  }

  function mark(line) {
    element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    line.ariaCurrent = "location";
    onMark(Number(line.dataset.line));
  }

  // The browser lays out only the runs that are in view.
  const runs = Array.from({ length: Math.ceil(lines.length / LINES_AT_ONCE) }, (_, run) => {
    const own = lines.slice(run * LINES_AT_ONCE, (run + 1) * LINES_AT_ONCE);
    const rows = own.map((pieces, place) => row(pieces, first + run * LINES_AT_ONCE + place));
    return h(".run", { "--count": own.length }, rows);
  });
  const digits = String(first + lines.length).length;
  const element = h(
    "section.source-lines.surface",
    { "aria-label": "Source", "--digits": digits, onclick },
    skipped > 0 && h("small.skipped", `Lines ${place.source.first}–${first - 1} are not stored.`),
    runs,
  );
  return element;
}

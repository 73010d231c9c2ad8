// A folder: the drawing of its main parts, and the list of all that is in it.

import { h, icon } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { documentAddress } from "../lib/router.js";
import { badge, section } from "../ui/controls.js";
import { colouring } from "./colouring.js";
import { drawing } from "./drawing.js";

const MOST_BLOCKS = { roomy: 15, narrow: 8 };
const FEW_BLOCKS = 8;
/** Of the code. Past the first few, a smaller part gets no block. */
const LEAST_SHARE = 0.018;
const ICONS = { folder: "folder", files: "files", file: "file-code", document: "file-text" };
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** `linkTo` makes an address in this project. Call `arrange` once `map` is in the page. */
export function folderViews(place, { colour, linkTo, isNarrow }, signal) {
  const { parts, arrows, entries } = place.folder;
  const here = place.of[0].path;
  const paint = colouring(colour, place.folder);
  const addressOf = ({ path, kind }) =>
    kind === "document" ? documentAddress({ ...place, path }) : linkTo({ path, only: kind === "files" && "files" });

  function nameOf({ path, kind }) {
    const name = path.slice(here.length).replace(/^\//, "");
    if (kind === "files") return name ? `${name}/*` : here ? "Its own files" : "Top-level files";
    return kind === "folder" ? `${name}/` : name;
  }

  /** The folders above a part, and its own name. */
  const split = (part) => /^(.*\/(?=[^*]))?(.*)$/s.exec(nameOf(part)).slice(1);
  // A folder that holds nearly all, as `src/` does, tells no part from another.
  const [usual] =
    [...Map.groupBy(parts, (part) => split(part)[0])].find(([, own]) => own.length > 0.7 * parts.length) ?? [];

  function block(part) {
    const uses = arrows.filter((arrow) => arrow.source === part.path).slice(0, 4);
    const used = uses.map(({ target }) => nameOf(parts.find((other) => other.path === target)));
    const title = [nameOf(part), part.about, used.length > 0 && `Uses ${used.join(", ")}`].filter(Boolean).join("\n");
    const [above, own] = split(part);
    const size = [
      `${compact.format(part.lines)} lines`,
      above && above !== usual ? `in ${above.slice(0, -1)}` : part.files > 1 && counted(part.files, "file"),
    ];
    return h(
      "a.part",
      { href: addressOf(part), title, "data-kind": part.kind, "--fill": paint?.colour(part) },
      h("b.name", own),
      h("small.name", size.filter(Boolean).join(" · ")),
      paint && h("span.value.name", paint.words(part)),
      h("span.about", { dir: "auto" }, part.about),
    );
  }

  const value = (tile) => paint && h("span.value", swatch(paint.colour(tile)), paint.words(tile));
  const entry = (tile) =>
    h(
      "li",
      h(
        "a.entry",
        { href: addressOf(tile), "data-kind": tile.kind },
        icon(ICONS[tile.kind]),
        h("b", nameOf(tile), tile.test && badge("tests")),
        h("span.muted.name", { dir: "auto", title: tile.about }, tile.about),
        value(tile),
        h("small", tile.lines ? counted(tile.lines, "line") : tile.kind === "folder" && counted(tile.files, "file")),
      ),
    );
  const list = section(
    `All in ${here ? "this folder" : "the top folder"}`,
    h("ul.entries.surface", entries.map(entry)),
  );
  const legend =
    paint &&
    h(
      "ul.legend",
      { "aria-label": "Colours" },
      h("li", `${paint.title}:`),
      paint.legend.map(([colour, label]) => h("li", swatch(colour), label)),
    );
  if (!parts.length) return { map: legend, list, arrange() {} };

  const lines = parts.reduce((sum, part) => sum + part.lines, 0);
  const drawn = parts
    .filter((part, place) => place < FEW_BLOCKS || (part.lines > LEAST_SHARE * lines && !part.aside))
    .slice(0, isNarrow ? MOST_BLOCKS.narrow : MOST_BLOCKS.roomy);
  const { element, arrange, arrows: counts } = drawing(drawn, arrows, block, signal);
  const rest = parts.filter((part) => !drawn.includes(part));
  const unlisted = rest.filter((part) => !entries.some(({ path, kind }) => path === part.path && kind === part.kind));
  const chip = (part) =>
    h(
      "a.chip",
      { href: addressOf(part), title: `${nameOf(part)}\n${part.about}`, "--fill": paint?.colour(part) },
      parts.some((other) => other !== part && split(other)[1] === split(part)[1]) ? nameOf(part) : split(part)[1],
      h("small", paint ? paint.words(part) : compact.format(part.lines)),
    );
  const key = [
    "A larger block has more code.",
    counts.all > 0 && "An arrow leads to what a part uses, and is thicker the more it does.",
    counts.drawn < counts.all &&
      `The main ${counts.drawn} of the ${number(counts.all)} arrows are drawn: ${isNarrow ? "open" : "point at"} a part for its own.`,
    rest.length > 0 && !unlisted.length && `The list below has ${counted(rest.length, "smaller part")}.`,
  ];
  const others = unlisted.length > 0 && h(".chips", h("small", `${rest.length} more:`), rest.map(chip));
  return { map: [legend, element, others, h("small.key", key.filter(Boolean).join(" "))], list, arrange };
}

const swatch = (colour) => h("i.swatch", { "--fill": colour });

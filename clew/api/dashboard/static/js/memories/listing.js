// The graph's own answer to a question about code, and the files for a task. The titles are those of clew/model/sections.py.

import { breakable, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { address, memoryAddress } from "../lib/router.js";
import { codeLink } from "../map/address.js";
import { doubt, originOf, workOf } from "../map/references.js";
import { badge, button, facts } from "../ui/controls.js";
import { inline } from "../ui/prose.js";
import { empty, notice } from "../ui/states.js";
import { memoryList } from "./card.js";

const UNFOLDED = 8;
/** For each sort: its title, and how an item is drawn. */
const SORTS = {
  callers: ["Callers of", reference],
  implementers: ["Implementers of", reference],
  tests: ["Tests of", reference],
  experts: ["Who knows", person],
  changes: ["Changes to", commit],
  files: ["Files to change in", part],
  overview: ["Parts of", part],
};

/** `located` has more to say of a listing's files. */
export function listingPanel(listing, located) {
  const { asks, of, about, items, total, complete, namespace, project } = listing;
  const [title, draw] = SORTS[asks];
  const rows = items.map((item) => {
    const known = located && located.files.find((each) => each.path === item.path);
    return known ? file(known, namespace) : draw(item, { namespace, project });
  });
  const isCut = items.length < total;
  const head = h(
    ".row",
    h("h2", { dir: "auto" }, `${title} ${of}`),
    h("span.muted", !total ? "none found" : isCut ? `${number(items.length)} of ${number(total)}` : number(total)),
    !complete && !isCut && badge("may be incomplete", { tone: "medium", title: "The notice below says why" }),
  );
  return panel([head, about && h("p.muted", { dir: "auto" }, inline(about))], rows);
}

/** All that `locate` gives. */
export function taskFiles({ files, notes, notices }, namespace) {
  const isOfSeveral = new Set(files.map((each) => each.project)).size > 1;
  const head = h(
    ".row",
    h("h2", { role: "status" }, "Files to change"),
    h("span.muted", `${files.length}, the likeliest first`),
  );
  return h(
    ".stack",
    files.length
      ? panel(
          head,
          files.map((each) => file(each, namespace, isOfSeveral)),
          Infinity,
        )
      : empty("search", "No source file matches", "Add the names, messages or paths that you know."),
    notices.map((text) => notice(text)),
    notes.length > 0 && [h(".row.list-heading", h("h2", "Notes on these files")), memoryList(notes, "Notes")],
  );
}

function panel(head, rows, unfolded = UNFOLDED) {
  const items = rows.map((row) => h("li", row));
  // Back finds it as it was left.
  const folded = rows.length > unfolded + 2 && !history.state?.unfolded ? items.splice(unfolded) : [];
  const list = h("ol", items);
  const more = h(".more", button(`Show ${number(folded.length)} more`, unfold, { look: "quiet" }));

  function unfold() {
    list.append(...folded);
    folded[0].querySelector("a").focus({ preventScroll: true });
    more.remove();
    history.replaceState({ ...history.state, unfolded: true }, "");
  }
  return h("section.listing.surface", { "aria-label": "Listing" }, h("header", head), list, folded.length > 0 && more);
}

const listed = (href, name, ...rest) => h("a.listed", { href }, h("b", { dir: "auto" }, breakable(name)), " ", rest);

function reference({ name, path, line, to, certain }, place) {
  return listed(
    codeLink({ ...place, path, line }),
    name,
    to && h("span.muted", `→ ${to} `),
    doubt({ certain }),
    h("small.end", name === path ? `line ${line}` : breakable(`${path}:${line}`)),
  );
}

function person({ name, commits, date }, { namespace }) {
  const href = address("/graph", { entity: name, namespace });
  return listed(href, name, h("small.end", workOf(commits, date)));
}

function commit(item, { namespace }) {
  return listed(address(memoryAddress(item.commit), { namespace }), item.name, h("small.end", originOf(item)));
}

function part({ path, about }, place) {
  return listed(
    codeLink({ ...place, path }),
    path || "The top folder",
    about && h("span.about", { dir: "auto" }, inline(about)),
  );
}

function file({ path, project, symbols, because, tests }, namespace, withProject = false) {
  const link = (label, fields) => h("a.link", { href: codeLink({ project, namespace, path, ...fields }) }, label);
  const symbol = ({ name, lines }) => link([name, h("small", lines.join("–"))], { line: lines[0] });
  return [
    listed(codeLink({ project, namespace, path }), path, withProject && h("small.end", project)),
    facts([
      ["Symbols", symbols.length > 0 && h(".row", symbols.map(symbol))],
      [
        "Because",
        h(
          "ul",
          because.map((reason) => h("li", inline(reason))),
        ),
      ],
      [
        "Tests",
        tests.length > 0 &&
          h(
            ".row",
            tests.map((test) => link(h("span", breakable(test)), { path: test })),
          ),
      ],
    ]),
  ];
}

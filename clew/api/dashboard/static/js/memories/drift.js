// The code that a note names, and that has changed since. The words are those of clew/model/outrun.py.

import { h, icon } from "../lib/dom.js";
import { day, moment, shorten } from "../lib/format.js";

const UNFOLDED = 3;

/** Null for a note without drift. What is gone comes first. */
export function driftNotice(drift) {
  if (!drift?.length) return null;
  const rows = drift.toSorted((one, other) => (one.change === "changed") - (other.change === "changed")).map(row);
  const folded = rows.length > UNFOLDED + 1 ? rows.splice(UNFOLDED) : [];
  return h(
    ".notice.drift",
    { "data-tone": "warning", role: "note", "aria-label": "Outrun by the code" },
    icon("circle-exclamation-point"),
    h(
      "",
      h("b", "Outrun by the code"),
      h("ul", rows),
      folded.length > 0 && h("details", h("summary", `${folded.length} more`), h("ul", folded)),
    ),
  );
}

function row({ name, change, to, commit, date, subject }) {
  return h(
    "li",
    h("code", name),
    ` ${change}`,
    to && [" to ", h("code", to)],
    ` in ${commit.slice(0, 8)} on `,
    h("time", { datetime: date, title: moment(date) }, day(date)),
    subject && h("span.muted", { dir: "auto" }, ` (${shorten(subject, 100)})`),
  );
}

// The filters that the feed and a search both keep behind "More filters".

import { h } from "../lib/dom.js";
import { items } from "../lib/format.js";
import { button } from "../ui/controls.js";

/** By their name in a URL: the label, the field in a request, how what was typed becomes its value, and an example. */
export const SHARED_FILTERS = {
  author: ["Author", "authors", (text) => [text]],
  path: ["Path", "paths", items, "docs/*.md"],
  where: ["Metadata", "where", whereOf, "status=open"],
  alltags: ["All tags", "all_tags", items, "billing, api"],
};

/** A comma is part of a value, unless another `key=` follows it. */
function whereOf(text) {
  const wanted = Object.create(null);
  for (const [key, ...value] of text
    .replace(/,\s*$/, "")
    .split(/,(?=[^,=]*=)/)
    .map((pair) => pair.split("=")))
    (wanted[key.trim()] ??= []).push(value.join("=").trim());
  return JSON.stringify(wanted);
}

export function sharedFields(values) {
  const set = Object.entries(SHARED_FILTERS).filter(([name]) => values[name]);
  return Object.fromEntries(set.map(([name, [, field, read]]) => [field, read(values[name])]));
}

/** `inputs` are `[name, label, attributes]`, and come before the shared ones. Returns the button and the row that it shows. */
export function moreFilters(id, inputs, values, onChange) {
  const shared = Object.entries(SHARED_FILTERS).map(([name, [label, , , placeholder]]) => [
    name,
    label,
    { placeholder },
  ]);
  const all = [...inputs, ...shared];
  const input = ([name, label, attributes]) =>
    h(
      "label.inline",
      label,
      h("input", {
        ...attributes,
        value: values[name],
        onchange: (event) => onChange(name, event.target.value.trim()),
      }),
    );
  const row = h(".row.extra", { id, hidden: !all.some(([name]) => values[name]) }, all.map(input));
  const reveal = button("More filters", () => (reveal.ariaExpanded = !(row.hidden = !row.hidden)), {
    look: "quiet",
    "aria-controls": id,
    "aria-expanded": !row.hidden,
  });
  return [reveal, row];
}

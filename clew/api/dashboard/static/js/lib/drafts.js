// What has been typed into a form and not saved. A draft belongs to the page that it was typed in, until that is left.
//
// Each is stored as `{ form, page, left, at, fields }`, and each of its fields as `{ base, value }`.

import { viewer } from "./session.js";
import { drop, keep, recallAll, swapInTab } from "./storage.js";

/** New for each load, since a duplicated tab inherits all that the tab has stored. */
const page = String(Math.random());
const stored = () =>
  recallAll("draft.")
    .map(([key, text]) => ({ ...JSON.parse(text), key }))
    .sort((one, other) => other.at - one.at);
const store = ({ key, ...draft }) => keep(key, JSON.stringify(draft));

// After a reload, the tab takes up what it left. A duplicate finds that its original has left nothing.
const before = swapInTab("page", page);
for (const draft of stored()) if (draft.page === before && draft.left) store({ ...draft, page, left: false });
addEventListener("pagehide", () => stored().forEach((it) => it.page === page && store({ ...it, left: true })));

/** In every tab, since a draft may quote the memory. */
export function discardDraftsOf(id) {
  for (const { form, key } of stored()) if (form?.endsWith(id)) drop(key);
}

/**
 * Follows a form's named controls. Each has a base: the stored value that its writer last saw.
 * With a `name`, the form takes up this page's draft, or else the latest that a closed tab has left.
 */
export function draftOf(element, name) {
  const form = `${viewer.user} ${name}`;
  const controls = Object.fromEntries([...element.querySelectorAll("[name]")].map((it) => [it.name, it]));
  const bases = Object.fromEntries(Object.values(controls).map((it) => [it.name, it.value]));
  const all = () => (name ? stored().filter((draft) => draft.form === form) : []);
  const own = all().find((draft) => draft.page === page) ?? all().find((draft) => draft.left);
  const key = own?.key ?? `draft.${Math.random()}`;
  const touched = () => Object.values(controls).filter((it) => it.value !== bases[it.name]);

  function save() {
    const fields = Object.fromEntries(touched().map(({ name, value }) => [name, { base: bases[name], value }]));
    if (name && touched().length) store({ key, form, page, left: false, at: Date.now(), fields });
    else drop(key);
  }

  function show(name, value) {
    controls[name].value = value;
    if (value) controls[name].closest("details")?.setAttribute("open", "");
  }

  function takeUp({ fields }) {
    for (const [name, { base, value }] of Object.entries(fields).filter(([name]) => name in controls)) {
      bases[name] = base;
      show(name, value);
    }
    save();
  }

  /** Makes `values` the base. Untouched controls take them. Returns the touched fields that they change otherwise. */
  function rebase(values) {
    const clashing = [];
    for (const [name, value] of Object.entries(values).filter(([name, value]) => value !== bases[name])) {
      if (controls[name].value === bases[name]) show(name, value);
      else if (controls[name].value !== value) clashing.push(name);
      bases[name] = value;
    }
    save();
    return clashing;
  }

  if (own) takeUp(own);
  element.addEventListener("input", save);
  return {
    restored: Boolean(own),
    others: () => all().filter((draft) => draft.key !== key),
    touched: () => Object.fromEntries(touched().map(({ name, value }) => [name, value])),
    takeUp,
    rebase,
    discard: () => drop(key),
  };
}

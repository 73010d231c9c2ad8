// A modal form. It stays open, with what was typed, until its action has succeeded.

import { events } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { viewer } from "../lib/session.js";
import { dropAll, keep, recall } from "../lib/storage.js";
import { button } from "./controls.js";
import { inline } from "./prose.js";
import { notice } from "./states.js";

/**
 * `submit` gets the values of the named fields. An error that it throws may carry `more`, to show beneath its message.
 * With a `draft` name, what is typed outlasts Escape, a reload and the end of the session. Only Cancel discards it.
 */
export function openDialog({ title, intro, fields, action, danger = false, draft, submit }) {
  const problem = h("");
  const confirm = button(action, null, { type: "submit", look: danger ? "danger" : "primary" });
  const form = h(
    "form",
    {
      onsubmit,
      onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
    },
    h("h2", { id: "dialog-title" }, title),
    intro && h("p.muted", inline(intro)),
    fields,
    problem,
    h("footer.row", button("Cancel", finish), confirm),
  );
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose }, form);
  const drafts = draft && keepDrafts(form, `draft.${viewer.user}.${draft}.`);
  let shown;

  function show() {
    const { signal } = (shown = new AbortController());
    addEventListener("popstate", () => dialog.close(), { signal });
    events.addEventListener("signed-out", makeWayForSigningIn, { signal });
    document.body.append(dialog);
    dialog.showModal();
  }

  function onclose() {
    shown.abort();
    dialog.remove();
  }

  function makeWayForSigningIn() {
    const { user } = viewer;
    dialog.close();
    addEventListener("drawn", () => viewer.user === user && (fill(problem), show()), { once: true });
  }

  function finish() {
    drafts?.discard();
    dialog.close();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      finish();
    } catch (error) {
      fill(problem, notice(error.message, "danger"), error.more).scrollIntoView({ block: "nearest" });
    }
    confirm.disabled = false;
  }
  if (drafts?.restored) fill(problem, notice("This is your unsaved draft. Cancel discards it."));
  show();
}

/** Keeps the fields that were touched, and the hidden ones, which say what the draft was based on. */
function keepDrafts(form, name) {
  const controls = [...form.querySelectorAll("[name]")];
  const opened = controls.map((control) => control.value);
  const kept = JSON.parse(recall(name) ?? "{}");
  for (const control of controls.filter((each) => each.name in kept)) {
    control.value = kept[control.name];
    control.closest("details")?.setAttribute("open", "");
  }
  form.addEventListener("input", () => {
    const touched = controls.filter((control, place) => control.type === "hidden" || control.value !== opened[place]);
    keep(name, JSON.stringify(Object.fromEntries(touched.map((control) => [control.name, control.value]))));
  });
  return { restored: Object.keys(kept).length > 0, discard: () => dropAll(name) };
}

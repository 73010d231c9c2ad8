// A modal form. It stays open, with what was typed, until its action has succeeded.

import { events } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { draftOf } from "../lib/drafts.js";
import { shorten } from "../lib/format.js";
import { viewer } from "../lib/session.js";
import { act, actingButton } from "./acting.js";
import { button } from "./controls.js";
import { inline } from "./prose.js";
import { notice } from "./states.js";
import { toast } from "./toast.js";

/**
 * `submit` gets the values of the named fields, and the form's draft. An error that it throws may carry `more`, to show
 * beneath its message. With a `draft` name, what is typed outlasts Escape, the tab and the session, until Cancel.
 */
export function openDialog({ title, intro, fields, action, danger = false, draft: name, submit }) {
  if (document.querySelector("dialog[open]")) return;
  const problem = h(".problem");
  const confirm = actingButton(action, null, { type: "submit", look: danger ? "danger" : "primary" });
  const form = h(
    "form",
    {
      onsubmit,
      onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
    },
    h("h2", { id: "dialog-title" }, title),
    intro && h("p.muted", inline(intro)),
    problem,
    fields,
    // Or the Enter that opened it, pressed twice, would confirm it.
    h("footer.row", button("Cancel", finish, { autofocus: danger }), confirm),
  );
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose }, form);
  const draft = draftOf(form, name);
  let shown;
  dialog.addEventListener("click", ignoreSecondClick, { capture: true });

  function show() {
    shown?.abort();
    const { signal } = (shown = new AbortController());
    addEventListener("popstate", () => dialog.close(), { signal });
    events.addEventListener("signed-out", makeWayForSigningIn, { signal });
    document.body.append(dialog);
    dialog.showModal();
  }

  function onclose() {
    if (dialog.open) return; // a tab in the background may hear of it late, when the form has been shown again
    shown.abort();
    dialog.remove();
  }

  function makeWayForSigningIn() {
    const { user } = viewer;
    dialog.close();
    onclose(); // now, or a second word of the same sign-out would have it shown twice
    addEventListener("drawn", () => viewer.user === user && (fill(problem), show()), { once: true });
  }

  function finish() {
    draft.discard();
    dialog.close();
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await act(() => Promise.resolve(submit(Object.fromEntries(new FormData(form)), draft)).then(finish));
    } catch (error) {
      if (!dialog.open) return toast(error.message, { failed: true }); // it was closed while it saved
      fill(problem, notice(error.message, "danger"), error.more);
      dialog.scrollTo(0, 0);
    }
  }

  /** It is copied, since its tab may still be open. */
  function offer(other) {
    const start = shorten(Object.values(other.fields)[0].value, 80);
    const copy = button("Copy it here", () => (draft.takeUp(other), element.remove()));
    const element = notice(h("span.row", h("span", "Another tab has a draft: ", h("q", { dir: "auto" }, start)), copy));
    return element;
  }
  const restored = draft.restored && notice("This is your unsaved draft. Cancel discards it.");
  fill(problem, restored, draft.others().map(offer));
  if (!danger) form.querySelector("[name]:not([type=hidden])")?.setAttribute("autofocus", "");
  show();
}

/** A dialog may open with Cancel or Forget just where the double click that opened it ends. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

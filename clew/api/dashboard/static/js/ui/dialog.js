// A modal form. It stays open, with what was typed, until its action has succeeded.

import { fill, h } from "../lib/dom.js";
import { button } from "./controls.js";
import { inline } from "./prose.js";
import { notice } from "./states.js";

/** `submit` gets the values of the named fields. */
export function openDialog({ title, intro, fields, action, danger = false, submit }) {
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
    h(
      "footer.row",
      button("Cancel", () => dialog.close()),
      confirm,
    ),
  );
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(problem, notice(error.message, "danger"));
    }
    confirm.disabled = false;
  }
  addEventListener("popstate", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}

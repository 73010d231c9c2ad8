// What can be done to a memory.

import { patch, post, remove } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { go, memoryAddress } from "../lib/router.js";
import { canWrite } from "../lib/session.js";
import { button, checkbox, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { notice } from "../ui/states.js";
import { attempt, toast } from "../ui/toast.js";
import { edit, supersede } from "./editor.js";
import { namespaceField } from "./namespace-field.js";

const WIPING =
  "Any logged query might quote it, so wiping also blanks the queries in Activity and Insights. Their counts stay.";

export function actions(memory, redraw) {
  if (!canWrite(memory.namespace))
    return h("p.row.actions.muted", icon("lock"), `This token may only read ${memory.namespace}.`);
  const path = `/v1${memoryAddress(memory.id)}`;
  const isFact = memory.type === "fact";
  const own = isFact && !memory.is_copy;
  const action = (name, label, picture, run, look) =>
    button(label, () => attempt(run), { icon: picture, look, "data-action": name });

  async function done(request, message) {
    const { notices } = await request;
    await redraw();
    toast(message, { notices });
  }
  const pin = () =>
    done(patch(path, { pinned: !memory.pinned }), memory.pinned ? "Unpinned." : "Pinned. Agents are primed with it.");
  return h(
    ".row.actions",
    { role: "group", "aria-label": "Actions" },
    own && action("edit", "Edit", "pencil", () => edit(memory, redraw)),
    isFact && !memory.superseded_by && action("supersede", "Supersede", "replace", () => supersede(memory)),
    memory.disputed
      ? action("dispute", "Withdraw dispute", "flag", () =>
          done(post(`${path}/dispute`, { clear: true }), "Dispute withdrawn."),
        )
      : action("dispute", "Dispute", "flag", () => dispute(memory, path, done)),
    action("pin", memory.pinned ? "Unpin" : "Pin", "pin", pin),
    own && action("share", "Share", "share-2", () => share(memory, path, done)),
    memory.shared_with.map((to) =>
      action("share", `Unshare from ${to}`, "x", () => done(post(`${path}/unshare`, { to }), "The copy is removed.")),
    ),
    memory.archived
      ? action("archive", "Restore", "undo-2", () => done(post(`${path}/restore`), "Restored."))
      : action("archive", "Archive", "archive", () => done(post(`${path}/archive`), "Archived.")),
    action("forget", "Forget", "trash", () => forget(path), "quiet.destructive.end"),
  );
}

function dispute(memory, path, done) {
  openDialog({
    title: "Dispute this memory",
    intro: "It stays in search, marked, so that agents and people know to doubt it.",
    fields: field("Reason", h("textarea", { name: "reason", rows: 3 })),
    action: "Dispute",
    draft: `dispute.${memory.id}`,
    submit: ({ reason }) => done(post(`${path}/dispute`, { reason: reason || null }), "Marked as disputed."),
  });
}

async function share(memory, path, done) {
  const where = await namespaceField("to", { except: memory.namespace });
  openDialog({
    title: "Share this memory",
    intro: "A linked copy goes to another namespace. Edits, supersession and forgetting reach it.",
    fields: where.element,
    action: "Share",
    submit({ to }) {
      where.check(to.trim());
      return done(post(`${path}/share`, { to: to.trim() }), `Shared with ${to}.`);
    },
  });
}

function forget(path) {
  const warning = Object.assign(notice(WIPING, "warning"), { hidden: true });
  const onchange = (event) => (warning.hidden = !event.target.checked);

  async function submit({ purge }) {
    const { notices } = await remove(path, { purge: Boolean(purge) });
    await go("/memories", { replace: true });
    toast("Forgotten.", { notices });
  }
  openDialog({
    title: "Forget this memory?",
    intro:
      "This deletes it with its history and its shared copies, and cannot be undone. Archiving keeps it out of search without losing it.",
    fields: [checkbox("Also wipe it from the store's files (slower)", { name: "purge", onchange }), warning],
    action: "Forget",
    danger: true,
    submit,
  });
}

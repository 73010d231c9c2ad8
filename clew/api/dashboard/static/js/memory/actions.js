// What can be done to a memory.

import { patch, post, remove } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { go, memoryAddress } from "../lib/router.js";
import { namespaces } from "../lib/scopes.js";
import { canWrite, viewer } from "../lib/session.js";
import { button, checkbox, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { attempt, toast } from "../ui/toast.js";
import { edit, supersede } from "./editor.js";

export function actions(memory, redraw) {
  if (!canWrite(memory.namespace))
    return h("p.row.actions.muted", icon("lock"), `This token may only read ${memory.namespace}.`);
  const path = `/v1${memoryAddress(memory.id)}`;
  const own = memory.type === "fact";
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
    own && !memory.superseded_by && action("supersede", "Supersede", "replace", () => supersede(memory)),
    memory.disputed
      ? action("dispute", "Withdraw dispute", "flag", () =>
          done(post(`${path}/dispute`, { clear: true }), "Dispute withdrawn."),
        )
      : action("dispute", "Dispute", "flag", () => dispute(path, done)),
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

function dispute(path, done) {
  openDialog({
    title: "Dispute this memory",
    intro: "It stays in search, marked, so that agents and people know to doubt it.",
    fields: field("Reason", h("textarea", { name: "reason", rows: 3 })),
    action: "Dispute",
    submit: ({ reason }) => done(post(`${path}/dispute`, { reason: reason || null }), "Marked as disputed."),
  });
}

async function share(memory, path, done) {
  const known = new Set([...(await namespaces()).map((each) => each.namespace), ...viewer.write]);
  const offered = [...known].filter((name) => name !== "*" && name !== memory.namespace && canWrite(name));
  openDialog({
    title: "Share this memory",
    intro: "A linked copy goes to another namespace. Edits, supersession and forgetting reach it.",
    fields: [
      field("Namespace", h("input", { name: "to", required: true, list: "namespaces", autocomplete: "off" })),
      h(
        "datalist",
        { id: "namespaces" },
        offered.map((value) => h("option", { value })),
      ),
    ],
    action: "Share",
    submit: ({ to }) => done(post(`${path}/share`, { to: to.trim() }), `Shared with ${to}.`),
  });
}

function forget(path) {
  async function submit({ purge }) {
    const { notices } = await remove(path, { purge: Boolean(purge) });
    await go("/memories", { replace: true });
    toast("Forgotten.", { notices });
  }
  openDialog({
    title: "Forget this memory?",
    intro:
      "This deletes it with its history and its shared copies, and cannot be undone. Archiving keeps it out of search without losing it.",
    fields: checkbox("Also wipe it from the store's files (slower)", { name: "purge" }),
    action: "Forget",
    danger: true,
    submit,
  });
}

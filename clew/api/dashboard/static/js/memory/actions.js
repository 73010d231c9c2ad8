// What can be done to a memory.

import { patch, post, remove } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { discardDraftsOf } from "../lib/drafts.js";
import { go, redraw } from "../lib/router.js";
import { canWrite } from "../lib/session.js";
import { checkbox, field } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { notice } from "../ui/states.js";
import { actionButton, toast } from "../ui/toast.js";
import { asSeen, pathOf, undoing } from "./changes.js";
import { edit, supersede } from "./editor.js";
import { namespaceField } from "./namespace-field.js";

export const CONFIRMED = "Still true. It is quiet until its code changes again.";
const WIPING =
  "Any logged query might quote it, so wiping also blanks the queries in Activity and Insights. Their counts stay.";

export function actions(memory) {
  if (!canWrite(memory.namespace))
    return h("p.row.actions.muted", icon("lock"), `This token may only read ${memory.namespace}.`);
  const isFact = memory.type === "fact";
  const own = isFact && !memory.is_copy;
  const action = (name, label, picture, run, look) =>
    actionButton(label, run, { icon: picture, look, "data-action": name });
  const change = changer(memory);

  async function pin() {
    const { notices } = await asSeen(memory)((seen) => patch(pathOf(memory), { ...seen, pinned: !memory.pinned }));
    await redraw();
    toast(memory.pinned ? "Unpinned." : "Pinned. Agents are primed with it.", { notices });
  }
  const drift = memory.drift.map((it) => it.commit);
  return h(
    ".row.actions",
    { role: "group", "aria-label": "Actions" },
    drift.length > 0 &&
      action("confirm", "Still true", "check", () => change("confirm", { if_drift: drift }, CONFIRMED)),
    own && action("edit", "Edit", "pencil", () => edit(memory)),
    isFact && !memory.superseded_by && action("supersede", "Supersede", "replace", () => supersede(memory)),
    memory.disputed
      ? action("dispute", "Withdraw dispute", "flag", () => change("dispute", { clear: true }, "Dispute withdrawn."))
      : action("dispute", "Dispute", "flag", () => dispute(memory, change)),
    action("pin", memory.pinned ? "Unpin" : "Pin", "pin", pin),
    own && action("share", "Share", "share-2", () => share(memory, change)),
    memory.shared_with.map((to) =>
      action("share", `Unshare from ${to}`, "x", () => change("unshare", { to }, "The copy is removed.")),
    ),
    memory.archived
      ? action("archive", "Restore", "undo-2", () => change("restore", {}, "Restored."))
      : action("archive", "Archive", "archive", () => change("archive", {}, "Archived.")),
    action("forget", "Forget", "trash", () => forget(memory), "quiet.destructive.end"),
  );
}

export const undoConfirmation = (note) => remove(`${pathOf(note)}/confirm`, undoing(note.confirmed));

function changer(memory) {
  const write = asSeen(memory);
  return async function change(operation, fields, message) {
    const { notices } = await write((seen) => post(`${pathOf(memory)}/${operation}`, { ...fields, ...seen }));
    await redraw();
    toast(message, { notices });
  };
}

function dispute(memory, change) {
  openDialog({
    title: "Dispute this memory",
    intro: "It stays in search, marked, so that agents and people know to doubt it.",
    fields: field("Reason", h("textarea", { name: "reason", rows: 3 })),
    action: "Dispute",
    draft: `dispute.${memory.id}`,
    submit: ({ reason }) => change("dispute", { reason: reason || null }, "Marked as disputed."),
  });
}

async function share(memory, change) {
  const where = await namespaceField("to", { except: memory.namespace });
  openDialog({
    title: "Share this memory",
    intro: "A linked copy goes to another namespace. Edits, supersession and forgetting reach it.",
    fields: where.element,
    action: "Share",
    submit({ to }) {
      where.check(to.trim());
      return change("share", { to: to.trim() }, `Shared with ${to}.`);
    },
  });
}

function forget(memory) {
  const warning = Object.assign(notice(WIPING, "warning"), { hidden: true });
  const onchange = (event) => (warning.hidden = !event.target.checked);
  const write = asSeen(memory);

  async function submit({ purge }) {
    const { notices } = await write((seen) => remove(pathOf(memory), { ...seen, purge: Boolean(purge) }));
    discardDraftsOf(memory.id);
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

// The form that saves, edits and supersedes.

import { patch, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { KINDS } from "../lib/kinds.js";
import { go, memoryAddress } from "../lib/router.js";
import { canWrite, viewer } from "../lib/session.js";
import { field, select } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";

const LISTS = ["tags", "files"];

export function addMemory() {
  const namespace = canWrite(viewer.namespace) ? viewer.namespace : viewer.write[0];
  openDialog({
    title: "New memory",
    fields: [
      fieldsOf({ kind: "fact" }),
      field("Namespace", h("input", { name: "namespace", required: true, value: namespace })),
    ],
    action: "Save",
    submit: (values) => save(parsed(values)),
  });
}

export function supersede(memory) {
  const { id, namespace, pinned } = memory;
  openDialog({
    title: "Supersede this memory",
    intro: "Write what is true now. The old memory leaves search and stays in history.",
    fields: fieldsOf(memory),
    action: "Supersede",
    submit: (values) => save({ ...parsed(values), namespace, pinned, supersedes: [id] }),
  });
}

export function edit(memory, onSaved) {
  const fields = h(".stack", fieldsOf(memory));
  // Only what was touched is sent, so that a tag with a comma, or another writer's change, survives.
  const opened = Object.fromEntries(
    [...fields.querySelectorAll("[name]")].map((control) => [control.name, control.value]),
  );

  async function submit(values) {
    const touched = Object.entries(values).filter(([name, value]) => value !== opened[name]);
    const saved = await patch(`/v1${memoryAddress(memory.id)}`, parsed(Object.fromEntries(touched)));
    await onSaved();
    toast(saved.outcome === "unchanged" ? "Nothing changed." : "Saved.", { notices: saved.notices });
  }
  openDialog({
    title: "Edit this memory",
    intro: "For a slip. If the fact itself has changed, supersede it instead.",
    fields,
    action: "Save",
    submit,
  });
}

async function save(fields) {
  const saved = await post("/v1/memories", { ...fields, source: "web" });
  await go(memoryAddress(saved.id));
  toast(saved.outcome === "unchanged" ? "That was already stored." : "Saved.", { notices: saved.notices });
}

function fieldsOf(memory) {
  const line = (name) => h("input", { name, value: [memory[name] ?? ""].flat().join(", "), autocomplete: "off" });
  const area = (name, rows, required = false) => h("textarea", { name, rows, required, value: memory[name] ?? "" });
  return [
    field("Text", area("text", 4, true)),
    h(
      ".pair",
      field("Title", line("title")),
      field(
        "Kind",
        select(
          null,
          KINDS.map((kind) => [kind, kind]),
          memory.kind,
          null,
          { name: "kind" },
        ),
      ),
    ),
    h(".pair", field("Tags", line("tags"), "Separated by commas"), field("Project", line("project"))),
    h(
      "details",
      { open: Boolean(memory.why || memory.impact || memory.details) },
      h("summary", "More fields"),
      h(
        ".stack",
        field("Why", area("why", 2)),
        field("Impact", area("impact", 2)),
        field("Details", area("details", 3)),
        field("Files", line("files")),
      ),
    ),
  ];
}

function parsed(values) {
  const list = (text) =>
    text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  return Object.fromEntries(
    Object.entries(values).map(([name, text]) => [name, LISTS.includes(name) ? list(text) : text || null]),
  );
}

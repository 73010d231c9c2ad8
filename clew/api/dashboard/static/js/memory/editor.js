// The form that saves, edits and supersedes.

import { get, patch, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { KINDS } from "../lib/kinds.js";
import { go, memoryAddress } from "../lib/router.js";
import { canWrite, viewer } from "../lib/session.js";
import { facts, field, select } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { prose } from "../ui/prose.js";
import { toast } from "../ui/toast.js";
import { namespaceField } from "./namespace-field.js";

const LISTS = ["tags", "files"];

export async function addMemory() {
  const where = await namespaceField("namespace", {
    value: canWrite(viewer.namespace) ? viewer.namespace : viewer.write[0],
  });
  openDialog({
    title: "New memory",
    fields: [fieldsOf({ kind: "fact" }), where.element],
    action: "Save",
    draft: "new",
    submit(values) {
      where.check(values.namespace);
      return save(parsed(values));
    },
  });
}

export function supersede(memory) {
  const { namespace, pinned, metadata } = memory;
  let replaced = memory.id;

  async function submit(values) {
    try {
      await save({ ...parsed(values), namespace, pinned, metadata, supersedes: [replaced], if_current: true });
    } catch (error) {
      const successor = error.status === 409 && (await read(replaced)).superseded_by;
      if (!successor) throw error;
      const rival = await read(successor);
      replaced = successor;
      throw conflict(`${rival.saved_by ?? "Someone"} superseded this first. Supersede again to replace theirs.`, [
        ["Theirs", prose(rival.text)],
      ]);
    }
  }
  openDialog({
    title: "Supersede this memory",
    intro: "Write what is true now. The old memory leaves search and stays in history.",
    fields: fieldsOf(memory),
    action: "Supersede",
    draft: `supersede.${memory.id}`,
    submit,
  });
}

export function edit(memory, onSaved) {
  const seen = h("input", { type: "hidden", name: "if_updated_at", value: memory.updated_at });
  const fields = h(".stack", fieldsOf(memory));
  // Only what was touched is sent, so that a tag with a comma, or another writer's change, survives.
  const opened = Object.fromEntries(
    [...fields.querySelectorAll("[name]")].map((control) => [control.name, control.value]),
  );
  let base = memory;

  async function send(touched) {
    try {
      return await patch(`/v1${memoryAddress(memory.id)}`, { ...parsed(touched), if_updated_at: seen.value });
    } catch (error) {
      const now = error.status === 409 && (await read(memory.id));
      if (!now || now.updated_at === seen.value) throw error;
      // A draft from an earlier visit was based on a state that is no longer known, so any of its fields may clash.
      const isKnown = seen.value === base.updated_at;
      const clashing = Object.keys(touched).filter((name) => !isKnown || String(now[name]) !== String(base[name]));
      [base, seen.value] = [now, now.updated_at];
      if (!clashing.length) return send(touched);
      const theirs = clashing.map((name) => [
        `Their ${words(name)}`,
        prose([now[name] ?? "(empty)"].flat().join(", ")),
      ]);
      throw conflict(
        "Someone changed this while you were editing. Save again to replace their words with yours.",
        theirs,
      );
    }
  }

  async function submit(values) {
    const touched = Object.entries(values).filter(([name, value]) => name in opened && value !== opened[name]);
    const saved = await send(Object.fromEntries(touched));
    await onSaved();
    toast(saved.outcome === "unchanged" ? "Nothing changed." : "Saved.", { notices: saved.notices });
  }
  openDialog({
    title: "Edit this memory",
    intro: "For a slip. If the fact itself has changed, supersede it instead.",
    fields: [fields, seen],
    action: "Save",
    draft: `edit.${memory.id}`,
    submit,
  });
}

const read = (id) => get(`/v1${memoryAddress(id)}`);
const conflict = (message, theirs) => Object.assign(new Error(message), { more: h(".theirs", facts(theirs)) });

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

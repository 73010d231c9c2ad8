// The form that saves, edits and supersedes.

import { patch, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { items } from "../lib/format.js";
import { KINDS } from "../lib/kinds.js";
import { go, memoryAddress, redraw } from "../lib/router.js";
import { canWrite, viewer } from "../lib/session.js";
import { field, select } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { asSeen, conflict, differences, pathOf, read } from "./changes.js";
import { namespaceField } from "./namespace-field.js";

const LISTS = ["tags", "files"];
const CHANGED = "Someone changed this while you were writing.";
const MERGED = "The fields that you did not touch now hold theirs.";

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
  let write = asSeen(memory);

  async function submit(values, draft) {
    async function check(now, changed) {
      let last = now;
      while (last.superseded_by && last.superseded_by !== "unshared") last = await read(last.superseded_by);
      const clashing = draft.rebase(valuesOf(last));
      if (last !== now) {
        write = asSeen(last);
        const message = `${last.saved_by ?? "Someone"} superseded this first. ${MERGED} Supersede again to replace theirs.`;
        throw conflict(message, last, union(["text"], differences(now, last).filter(isInForm)));
      }
      if (changed.length || clashing.length)
        throw conflict(`${CHANGED} ${MERGED} Supersede again to replace it.`, now, union(changed, clashing));
    }
    await write((seen, now) => {
      const kept = [...Object.keys(values), "namespace", "pinned", "metadata"].map((name) => [name, now[name]]);
      const replacing = { ...seen, supersedes: [now.id], if_current: true };
      return save({ ...Object.fromEntries(kept), ...parsed(draft.touched()), ...replacing });
    }, check);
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

/** `onSaved(saved, was)` also gets the replaced values. */
export function edit(memory, onSaved = redraw) {
  const write = asSeen(memory);

  async function submit(_, draft) {
    let theirs, was;
    // Only what was touched is sent, so another writer's change to any other field simply stays.
    function check(now, changed) {
      const clashing = draft.rebase(valuesOf(now));
      theirs = changed.filter(isInForm);
      if (!clashing.length && changed.every((name) => isInForm(name) || name === "pinned")) return;
      const next = clashing.length ? `Save again to replace their ${clashing.join(", ")}.` : "Save again to go on.";
      throw conflict(`${CHANGED} ${MERGED} ${next}`, now, union(changed, clashing));
    }
    const saved = await write((seen, now) => {
      was = Object.fromEntries(Object.keys(draft.touched()).map((name) => [name, now[name]]));
      return patch(pathOf(now), { ...parsed(draft.touched()), ...seen });
    }, check);
    await onSaved(saved, was);
    const kept = theirs.length ? [`Someone else's change to its ${theirs.join(", ")} is kept.`] : [];
    const notices = Object.keys(was).length ? [...kept, ...saved.notices] : kept;
    toast(saved.outcome === "unchanged" ? "Nothing changed." : "Saved.", { notices });
  }
  openDialog({
    title: "Edit this memory",
    intro: "For a slip. If the fact itself has changed, supersede it instead.",
    fields: fieldsOf(memory),
    action: "Save",
    draft: `edit.${memory.id}`,
    submit,
  });
}

/** As the form's controls would hold them, which change line ends. */
function valuesOf(memory) {
  return Object.fromEntries([...h("", fieldsOf(memory)).querySelectorAll("[name]")].map((it) => [it.name, it.value]));
}

const isInForm = (name) => name in valuesOf({ kind: "fact" });
const union = (...lists) => [...new Set(lists.flat())];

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
  return Object.fromEntries(
    Object.entries(values).map(([name, text]) => [name, LISTS.includes(name) ? items(text) : text || null]),
  );
}

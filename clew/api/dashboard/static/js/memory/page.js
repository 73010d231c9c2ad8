// /memories/ID: all that is known of one memory.

import { get } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { entityChip } from "../graph/entity.js";
import { day, headline, moment, setTitle } from "../lib/format.js";
import { address, memoryAddress, passageAddress, redraw } from "../lib/router.js";
import { canWrite, viewer } from "../lib/session.js";
import { isCommit, kindBadge, mapLink, marks, scopeOf, titleOf } from "../memories/card.js";
import { driftNotice } from "../memories/drift.js";
import { backButton } from "../ui/back.js";
import { facts, section } from "../ui/controls.js";
import { prose, storedText } from "../ui/prose.js";
import { empty, loading, notice, region } from "../ui/states.js";
import { actionButton, toast } from "../ui/toast.js";
import { actions, undoConfirmation } from "./actions.js";
import { told } from "./changes.js";
import { historyOf } from "./history.js";

const PARTS = { why: "Why", impact: "Impact", details: "Details" };

export async function memoryPage(root, { id, params, signal, redrawWith }) {
  const namespace = params.get("namespace") || viewer.namespace;
  const body = h("", loading());

  async function draw() {
    const memory = await get(`/v1${memoryAddress(id)}`, { namespace }, signal).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (!memory)
      return fill(
        body,
        empty("inbox", "No such memory", "It was forgotten, or this token may not read it. Go back, or search for it."),
      );
    const past = h("");
    region(past, signal)((signal) => historyOf(memory, signal));
    const focused = document.activeElement?.dataset.action;
    setTitle(headline(memory, 60));
    fill(
      body,
      h(
        "header.memory-header",
        h(".row.meta", kindBadge(memory), h("span.scope", scopeOf(memory)), marks(memory)),
        h(
          "h1",
          { dir: "auto" },
          titleOf(memory) || (isCommit(memory) ? `Commit ${String(memory.metadata.commit).slice(0, 8)}` : "Memory"),
        ),
      ),
      actions(memory),
      h(
        ".memory",
        h(
          ".stack",
          warnings(memory),
          driftNotice(memory.drift),
          confirmation(memory),
          content(memory),
          section("History", past),
        ),
        h("aside.stack", entities(memory), metadata(memory), properties(memory)),
      ),
    );
    if (focused) (body.querySelector(`[data-action="${focused}"]`) ?? body.querySelector("[data-action]"))?.focus();
  }
  fill(root, backButton("/memories"), body);
  redrawWith(draw);
  await draw();
}

function warnings({ disputed, dispute_reason, superseded_by, superseded_at, archived, ...links }) {
  const successor =
    superseded_by === "unshared"
      ? "a memory that was not shared"
      : h("a.link", { href: memoryAddress(superseded_by) }, "a newer memory", icon("arrow-right"));
  const original = links.original
    ? h("a.link", { href: memoryAddress(links.original) }, "its original", icon("arrow-right"))
    : "its original, which this token may not read.";
  return [
    links.is_copy && notice(["This is a shared copy. It is edited and shared through ", original]),
    links.copy_disputes.map(({ namespace, reason }) =>
      notice(`Its copy in ${namespace} is disputed${reason ? `: ${reason}` : "."}`, "danger"),
    ),
    superseded_at && !superseded_by && notice(`This holds until ${moment(superseded_at)}, its successor's date.`),
    disputed && notice(`Disputed${dispute_reason ? `: ${dispute_reason}` : "."}`, "danger"),
    superseded_by && notice(["Left out of normal search, since it was superseded by ", successor], "warning"),
    archived && notice("Archived, and so left out of search until it is restored.", "warning"),
  ];
}

function confirmation(memory) {
  if (!memory.confirmed) return null;
  const { by, at, why, drift } = memory.confirmed;

  async function takeBack() {
    const { notices } = await undoConfirmation(memory).finally(redraw);
    toast("Undone.", { notices });
  }
  const undo = canWrite(memory.namespace) && actionButton("Undo", takeBack, { icon: "undo-2", look: "quiet.end" });
  const said = h("span", `${by} said on ${day(at)} that this is still true${why ? `: ${why}` : "."}`);
  return notice(
    h("span.confirmed", h("span.row", said, undo), h("small", "In spite of: ", drift.map(told).join("; "))),
  );
}

function content(memory) {
  const whole =
    memory.document && h("a.link", { href: passageAddress(memory.id) }, "Read the whole document", icon("arrow-right"));
  const onMap = memory.code && memory.project && mapLink(memory);
  const parts = Object.entries(PARTS).map(([name, label]) => memory[name] && section(label, prose(memory[name])));
  return h("article.surface.stack.content", storedText(memory), parts, whole && h(".row", whole, onMap));
}

function entities({ entities }) {
  return section("Entities", entities.length ? h(".chips", entities.map(entityChip)) : h("p.muted", "It names none."));
}

function metadata({ metadata, namespace }) {
  const link = (key) => (value) =>
    h(
      "a",
      { href: address("/memories", { where: `${key}=${value}`, scope: `namespace:${namespace}` }) },
      String(value),
    );
  const pairs = Object.entries(metadata).map(([key, held]) => [key, h(".row", [held].flat().map(link(key)))]);
  return pairs.length > 0 && section("Metadata", facts(pairs));
}

function properties(memory) {
  const tag = (name) =>
    h("a.chip", { href: address("/memories", { tag: name, scope: `namespace:${memory.namespace}` }) }, name);
  const list = facts([
    [memory.undated ? "Stored" : "Created", moment(memory.created_at)],
    ["Updated", moment(memory.updated_at) !== moment(memory.created_at) && moment(memory.updated_at)],
    ["Namespace", memory.namespace],
    ["Shared with", memory.shared_with.join(", ")],
    ["Project", memory.project],
    ["Session", memory.session],
    ["Thread", memory.thread],
    ["Source", memory.source],
    ["Author", memory.author],
    ["Document", memory.document && h("a", { href: passageAddress(memory.id) }, h("code", memory.document))],
    ["Lines", memory.lines?.join("–")],
    ["Tags", memory.tags.length && h(".chips", memory.tags.map(tag))],
    [
      "Files",
      memory.files.length &&
        h(
          ".chips",
          memory.files.map((file) => h("code", file)),
        ),
    ],
    ["Ref", memory.ref && h("code", memory.ref)],
    ["Id", h("code.id", memory.id)],
  ]);
  return section("Properties", list);
}

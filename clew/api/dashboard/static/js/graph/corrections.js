// Merging, splitting and ignoring entities, and undoing any correction.

import { get, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { address, go, render } from "../lib/router.js";
import { canWrite } from "../lib/session.js";
import { button, field, select } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { showMore } from "../ui/paging.js";
import { actionButton, toast } from "../ui/toast.js";
import { finder } from "./finder.js";

const PAGE = 20;
const STAY = Symbol("on the same drawing");
const SENTENCES = {
  alias: ({ name, other }) => `${other} is another name for ${name}.`,
  merge: ({ name, other }) => `${name} is merged into ${other}.`,
  split: ({ name, other }) => (other ? `${other} is split from ${name}.` : `${name} stands alone.`),
  ignore: ({ name }) => `${name} is ignored.`,
  relate: ({ name, verb, other }) => `${name} ${verb} ${other}.`,
  declare: ({ name, type }) => `${name} is an entity${type ? ` of type ${type}` : ""}.`,
};
const sentence = (correction) => SENTENCES[correction.action](correction);

export function correctionButtons(entity, isCentre) {
  if (!canWrite(entity.namespace)) return null;
  const hint = entity.aliases.length ? null : "It has no other name to split off";
  return [
    button("Merge", () => merge(entity), { icon: "merge" }),
    button("Split", () => split(entity), { icon: "split", disabled: Boolean(hint), title: hint }),
    button("Ignore", () => ignore(entity, isCentre), { icon: "eye-off" }),
  ];
}

export async function correctionList(namespace, signal) {
  const fetchPage = (cursor) => get("/v1/corrections", { namespace, cursor, limit: PAGE }, signal);
  const row = (correction) =>
    h(
      "li.row",
      h("span", sentence(correction)),
      h("small.end", day(correction.created_at)),
      canWrite(namespace) && actionButton("Undo", () => undo(correction), { icon: "undo-2", look: "quiet" }),
    );
  const page = await fetchPage();
  if (!page.items.length) return null;
  const list = h("ul.corrections.surface", { "aria-label": "Corrections" }, page.items.map(row));

  async function addPage(cursor) {
    const next = await fetchPage(cursor);
    list.append(...next.items.map(row));
    return next.next;
  }
  return [h(".row.list-heading", h("h2", "Corrections")), list, showMore(page.next, addPage)];
}

function merge(entity) {
  openDialog({
    title: `Merge ${entity.name}`,
    intro: "Its memories join the other entity, and its name becomes an alias. You can undo this.",
    fields: field(
      "Into",
      finder(() => entity.namespace, { name: "other", required: true }),
    ),
    action: "Merge",
    submit: ({ other }) => correct(entity, { action: "merge", other }, other),
  });
}

function split(entity) {
  openDialog({
    title: `Split ${entity.name}`,
    intro: "The name that you choose becomes an entity of its own. You can undo this.",
    fields: field(
      "Name to split off",
      select(
        null,
        entity.aliases.map((alias) => [alias, alias]),
        entity.aliases[0],
        null,
        { name: "other" },
      ),
    ),
    action: "Split",
    submit: ({ other }) => correct(entity, { action: "split", other }, entity.name),
  });
}

function ignore(entity, isCentre) {
  openDialog({
    title: `Ignore ${entity.name}?`,
    intro: "It stops being an entity and links nothing. Its memories stay as they are. You can undo this.",
    action: "Ignore",
    submit: () => correct(entity, { action: "ignore" }, isCentre ? null : STAY),
  });
}

async function correct({ id, name: shown, namespace, path }, fields, thenShow) {
  const name = path ? id : shown; // code may have namesakes
  const correction = await post("/v1/corrections", { name, namespace, ...fields });
  // Back leads to the drawing as it was, unless that began at an entity which is now ignored.
  const show = (entity) =>
    thenShow === STAY
      ? render()
      : go(address("/graph", { entity, view: entity ? null : "entities", namespace }), { replace: !entity });
  await show(thenShow);
  toast(sentence(correction), { notices: correction.notices, undo: () => undo(correction, () => show(name)) });
}

async function undo(correction, redraw = render) {
  const { notices } = await remove(`/v1/corrections/${encodeURIComponent(correction.id)}`);
  await redraw();
  toast("Undone.", { notices });
}

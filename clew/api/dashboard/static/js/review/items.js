// The two things that wait for a decision: a pair of memories, and a note that the code has outrun.
//
// A choice's `run` returns `{ message, notices, undo }`. Each `undo` names what it takes back, so it never takes another's.

import { get, patch, post, remove } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { day, headline } from "../lib/format.js";
import { address, memoryAddress } from "../lib/router.js";
import { codeLink, entityOnMap } from "../map/address.js";
import { driftNotice } from "../memories/drift.js";
import { CONFIRMED, undoConfirmation } from "../memory/actions.js";
import { asSeen, pathOf, told, undoing } from "../memory/changes.js";
import { edit } from "../memory/editor.js";
import { badge } from "../ui/controls.js";
import { DECISIONS, side, sideBySide } from "./pair.js";

const VERDICTS = { replaces: "Looks replaced", "may-replace": "Same subject", repeats: "Looks repeated" };
const pairPath = (id) => `/v1/reviews/${encodeURIComponent(id)}`;
const undoDecision = (pair) => remove(pairPath(pair.id), undoing(pair.decided));
const account = (what, { by, at, why }) => [what, `by ${by}`, day(at), why].filter(Boolean).join(" · ");

function gone({ archived, superseded_by }) {
  return (archived && "archived") || (superseded_by && "superseded");
}

const pair = {
  label: "Pairs",
  listed: (page) => page.items,
  total: (page) => page.total,
  read: (id, signal) => get(pairPath(id), {}, signal),
  heading: ({ verdict, reason, model_why }) => [
    badge(VERDICTS[verdict ?? "may-replace"], { tone: verdict === "replaces" ? "medium" : "neutral" }),
    h("span.muted", reason),
    model_why && h("span.muted", `The model was unsure: ${model_why}`),
  ],
  body: sideBySide,
  settled({ decided, earlier, later }) {
    if (decided) return account(DECISIONS[decided.decision].label, decided);
    if (gone(earlier)) return `The earlier memory is ${gone(earlier)}`;
    return gone(later) && `The later memory is ${gone(later)}`;
  },
  choices: (item) =>
    Object.entries(DECISIONS).map(([decision, choice]) => ({
      ...choice,
      async run() {
        const decided = await post(pairPath(item.id), { decision, if_updated_at: item.updated_at });
        return { message: choice.meaning, notices: decided.notices, undo: () => undoDecision(decided) };
      },
    })),
  decided: (item) => ({
    at: item.decided.at,
    title: `${headline(item.earlier, 70)} → ${headline(item.later, 70)}`,
    account: account(DECISIONS[item.decided.decision].label, item.decided),
    undo: () => undoDecision(item),
  }),
};

const note = {
  label: "Outrun notes",
  listed: (page) => page.outrun,
  total: (page) => page.outrun_total,
  read: (id, signal) => get(pathOf({ id }), {}, signal),
  heading: () => [badge("Outrun", { tone: "medium" }), h("span.muted", "the code that it names has changed since")],
  body: (item) => h(".sides", side("The note", item), happened(item)),
  settled(item) {
    if (gone(item)) return `This note is ${gone(item)}`;
    if (item.drift.length) return null;
    return item.confirmed ? account("Still true", item.confirmed) : "The code no longer outruns this note";
  },
  /** `later` takes the outcome of a choice that first opens a form. */
  choices(item, later) {
    const write = (operation, fields) =>
      asSeen(item)((seen) => post(`${pathOf(item)}/${operation}`, { ...fields, ...seen }));

    async function confirm() {
      const confirmed = await write("confirm", { if_drift: item.drift.map((it) => it.commit) });
      return { message: CONFIRMED, notices: confirmed.notices, undo: () => undoConfirmation(confirmed) };
    }

    async function archive() {
      const { notices, updated_at } = await write("archive");
      const undo = () => post(`${pathOf(item)}/restore`, { if_updated_at: updated_at });
      return { message: "Archived.", notices, undo };
    }

    function onEdited({ outcome, updated_at, drift }, was) {
      async function undo() {
        await patch(pathOf(item), { ...was, if_updated_at: updated_at });
        return { notices: drift.length ? [] : ["Its words are back. It counts as edited, so it has left the queue."] };
      }
      return later(outcome !== "unchanged" && undo);
    }
    const isOwn = item.type === "fact" && !item.is_copy;
    return [
      { key: "c", label: "Still true", meaning: "It holds in spite of this change.", run: confirm },
      isOwn && { key: "e", label: "Edit", meaning: "Bring its words up to date.", run: () => edit(item, onEdited) },
      { key: "a", label: "Archive", meaning: "It leaves search, and can be restored.", run: archive },
    ].filter(Boolean);
  },
  decided: (item) => ({
    at: item.confirmed.at,
    title: headline(item, 140),
    account: account(`Still true after ${item.confirmed.drift.map(told).join(", ")}`, item.confirmed),
    undo: () => undoConfirmation(item),
  }),
};

function happened({ drift, confirmed, entities, namespace, project }) {
  const changes = drift.length ? drift : (confirmed?.drift ?? []);

  function place({ name, to }) {
    const named = !to && entities.find((it) => it.mention === name && it.path);
    if (project && named) return entityOnMap({ ...named, project, namespace });
    if (project && to?.includes("/")) return codeLink({ project, namespace, path: to });
    return address("/graph", { entity: to ?? name, namespace });
  }
  const links = new Map([
    ...changes.filter((it) => it.change !== "removed").map((it) => [it.to ?? it.name, place(it)]),
    ...changes
      .filter((it) => it.subject)
      .map(({ commit }) => [`Commit ${commit.slice(0, 8)}`, address(memoryAddress(commit), { namespace })]),
  ]);
  const link = ([text, href]) => h("a.link", { href }, text, icon("arrow-right"));
  return h(
    "section.side",
    { "aria-label": "Its code" },
    h("h3", "Its code"),
    driftNotice(changes),
    h(".row", [...links].map(link)),
  );
}

/** By the name that each has in an address. */
export const SORTS = { pair, note };

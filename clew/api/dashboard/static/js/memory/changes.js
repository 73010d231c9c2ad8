// Writing to a memory only as its writer saw it. What has changed since is shown first, and nothing is written.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { memoryAddress, redraw } from "../lib/router.js";
import { facts } from "../ui/controls.js";
import { prose } from "../ui/prose.js";

const STORED = "text title kind tags project why impact details files author source session thread ref".split(" ");
const yesOrNo = (value) => (value ? "yes" : "no");
/** One item of drift, in the words of clew/model/outrun.py. */
export const told = ({ name, change, to, commit }) =>
  `${name} ${change}${to ? ` to ${to}` : ""} in ${commit.slice(0, 8)}`;

/** All that a person sees of a memory, as they read it. `updated_at` does not move with a successor, a copy or drift. */
const PARTS = {
  ...Object.fromEntries(STORED.map((name) => [name, (memory) => [memory[name] ?? ""].flat().join(", ")])),
  date: (memory) => moment(memory.created_at),
  metadata: ({ metadata }) => String(Object.entries(metadata).map(([key, value]) => ` ${key}=${value}`)),
  pinned: (memory) => yesOrNo(memory.pinned),
  archived: (memory) => yesOrNo(memory.archived),
  disputed: (memory) => (memory.disputed && memory.dispute_reason) || yesOrNo(memory.disputed),
  superseded: (memory) => yesOrNo(memory.superseded_by),
  "shared with": (memory) => memory.shared_with.join(", "),
  "outrun by the code": ({ drift }) => drift.map(told).join(", "),
};

export const pathOf = (memory) => `/v1${memoryAddress(memory.id)}`;
/** The fields with which an undo takes back this decision or confirmation, and no other. */
export const undoing = ({ by, at }) => ({ if_decided_by: by, if_decided_at: at });
export const differences = (one, other) => Object.keys(PARTS).filter((name) => PARTS[name](one) !== PARTS[name](other));

export function read(id) {
  return get(pathOf({ id })).catch((error) => {
    if (error.status !== 404) throw error;
    throw new Error("This memory has been forgotten meanwhile, so nothing was changed. Copy any words that you need.");
  });
}

/** An error that shows these parts of a memory. */
export function conflict(message, memory, parts) {
  const rows = parts.map((name) => [name, prose(PARTS[name](memory) || "(none)")]);
  const more = h("section.theirs", { "aria-label": "As it is now" }, h("h3", "As it is now"), facts(rows));
  return Object.assign(new Error(message), { more });
}

function refuseAny(now, changed) {
  if (!changed.length) return;
  const message = `Someone changed this since you read it (${changed.join(", ")}), so nothing was done.`;
  throw conflict(`${message} Read it, and try again if you still want to.`, now, changed);
}

/**
 * Returns `write(send, check)`, which calls `send({ if_updated_at }, now)` unless `check(now, changed)` throws.
 * A change that has been shown once counts as seen.
 */
export function asSeen(memory) {
  let seen = memory;

  return async function write(send, check = refuseAny) {
    const now = await read(seen.id);
    const changed = differences(seen, now);
    seen = now;
    try {
      await check(now, changed);
    } catch (error) {
      await redraw();
      throw error;
    }
    try {
      return await send({ if_updated_at: now.updated_at }, now);
    } catch (error) {
      const wasOvertaken = error.status === 409 && differences(now, await read(now.id)).length > 0;
      if (wasOvertaken) return write(send, check);
      throw error;
    }
  };
}

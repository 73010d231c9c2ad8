// A memory's lineage and its earlier states, newest first.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, shorten, words } from "../lib/format.js";
import { address, memoryAddress } from "../lib/router.js";
import { isCommit } from "../memories/card.js";
import { DECISIONS } from "../review/pair.js";
import { facts } from "../ui/controls.js";
import { inline, prose } from "../ui/prose.js";

const isSet = (value) => (Array.isArray(value) ? value.length > 0 : Boolean(value));

export async function historyOf(memory, signal) {
  const { chain, versions, shares, past_shares, decisions } = await get(
    `/v1${memoryAddress(memory.id)}/history`,
    {},
    signal,
  );
  const own = chain.findIndex((other) => other.id === memory.id);
  const relative = (label) => (other) =>
    entry(
      label,
      other.created_at,
      other.saved_by,
      h("a", { href: memoryAddress(other.id) }, inline(shorten(other.text, 240))),
    );
  const changes = versions.map((version, place) => {
    const replaced = before(version.fields, versions[place + 1]?.fields ?? memory);
    return [version.change, version.replaced_at, version.by, replaced];
  });
  const sharings = [...past_shares, ...shares].map(({ change, namespace, at, by }) => [
    `${change === "unshared" ? "unshared from" : "shared with"} ${namespace}`,
    at,
    by,
  ]);
  const decided = decisions
    .filter(({ earlier, later }) => [earlier, later].includes(memory.id))
    .map(({ earlier, later, decision, at, by, why }) => {
      const pair = address("/review", { namespace: memory.namespace, pair: `${earlier}-${later}` });
      return [
        `reviewed: ${DECISIONS[decision].label}`,
        at,
        by,
        h("p", why && `${why} `, h("a.link", { href: pair }, "See the pair")),
      ];
    });
  const entries = [
    ...chain.slice(0, own).map(relative("Older memory")),
    (memory.type === "chunk" && !memory.undated) || isCommit(memory)
      ? entry("This was written", memory.created_at, memory.author)
      : entry("This memory was saved", memory.created_at, !memory.is_copy && memory.saved_by),
    ...[...sharings, ...changes, ...decided]
      .sort((one, other) => new Date(one[1]) - new Date(other[1]))
      .map((it) => entry(...it)),
    ...chain.slice(own + 1).map(relative("Newer memory")),
  ];
  return h("ol.timeline", entries.reverse());
}

function entry(label, at, by, content) {
  const when = at && h("time.muted", { datetime: at }, moment(at));
  return h("li", h(".row", h("b", label), by && h("span", `by ${by}`), when), content);
}

/** The text fields that a change replaced. Marks such as `archived` are told by the change's own name. */
function before(fields, after) {
  const replaced = Object.entries(fields).filter(
    ([name, value]) =>
      isSet(value) &&
      typeof value !== "boolean" &&
      value.constructor !== Object &&
      name in after &&
      !name.endsWith("_at") &&
      String(value) !== String(after[name]),
  );
  if (fields.metadata && JSON.stringify(fields.metadata) !== JSON.stringify(after.metadata))
    replaced.push(["metadata", Object.entries(fields.metadata).map(([key, value]) => `${key}=${value}`)]);
  return (
    replaced.length > 0 &&
    facts(replaced.map(([name, value]) => [`${words(name)} was`, prose([value].flat().join(", "))]))
  );
}

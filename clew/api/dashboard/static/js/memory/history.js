// A memory's lineage and its earlier states, newest first.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, shorten, words } from "../lib/format.js";
import { memoryAddress } from "../lib/router.js";
import { facts } from "../ui/controls.js";
import { inline, prose } from "../ui/prose.js";

const isSet = (value) => (Array.isArray(value) ? value.length > 0 : Boolean(value));

export async function historyOf(memory, signal) {
  const { chain, versions } = await get(`/v1${memoryAddress(memory.id)}/history`, {}, signal);
  const own = chain.findIndex((other) => other.id === memory.id);
  const relative = (label) => (other) =>
    entry(label, other.created_at, h("a", { href: memoryAddress(other.id) }, inline(shorten(other.text, 240))));
  const entries = [
    ...chain.slice(0, own).map(relative("Older memory")),
    entry("This memory was saved", memory.created_at),
    ...versions.map((version, place) =>
      entry(version.change, version.replaced_at, before(version.fields, versions[place + 1]?.fields ?? memory)),
    ),
    ...chain.slice(own + 1).map(relative("Newer memory")),
  ];
  return h("ol.timeline", entries.reverse());
}

function entry(label, at, content) {
  return h("li", h(".row", h("b", label), h("time.muted", { datetime: at }, moment(at))), content);
}

/** The text fields that a change replaced. Marks such as `archived` are told by the change's own name. */
function before(fields, after) {
  const replaced = Object.entries(fields).filter(
    ([name, value]) =>
      isSet(value) &&
      typeof value !== "boolean" &&
      name in after &&
      !name.endsWith("_at") &&
      String(value) !== String(after[name]),
  );
  return (
    replaced.length > 0 &&
    facts(replaced.map(([name, value]) => [`${words(name)} was`, prose([value].flat().join(", "))]))
  );
}

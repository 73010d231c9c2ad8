// An entity's colour, and its small forms.

import { h } from "../lib/dom.js";
import { address } from "../lib/router.js";

export const COLOURS = 9;
const TYPES = ["service", "person", "technology", "file", "ticket", "identifier"];

/** The number of a `--series-N` colour. The usual types keep theirs from one drawing to the next. */
export function typeColour(type) {
  if (TYPES.includes(type)) return TYPES.indexOf(type);
  const hash = [...type].reduce((sum, letter) => sum + letter.codePointAt(0), 0);
  return TYPES.length + (hash % (COLOURS - TYPES.length));
}

export const dot = (colour) => h("i.dot", { "--colour": `var(--series-${colour})` });
export const entityAddress = (entity) => address("/graph", { entity: entity.id });
export const named = (entity) => [dot(typeColour(entity.type)), h("span.name", entity.name)];
export const entityChip = (entity) => h("a.chip", { href: entityAddress(entity), title: entity.type }, named(entity));

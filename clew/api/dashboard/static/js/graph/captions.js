// What the nodes are labelled with. Paths and names in code share their starts, so those keep their ends.

import { endOf, shorten } from "../lib/format.js";

const [LINE, WORD, PHRASE] = [16, 19, 28];

export const isPath = ({ type, name }) => ["file", "directory"].includes(type) || /^\S+\/\S+$/.test(name);

/** One for each node. Namesakes get a line more, with the nearest part of their path that tells them apart. */
export function captions(nodes) {
  const first = nodes.map(caption);
  const partsOf = ({ path, name }) => (path ?? name).split("/").reverse();
  return nodes.map((node, place) => {
    const alike = nodes.filter((other, at) => other !== node && first[at] === first[place]).map(partsOf);
    const telling = partsOf(node).find((part, depth) => alike.every((parts) => parts[depth] !== part));
    return alike.length && telling && (node.path || isPath(node))
      ? `${shorten(telling, LINE)}\n${first[place]}`
      : first[place];
  });
}

function caption(node) {
  const { name, type } = node;
  if (isPath(node)) {
    const last = name.split("/").findLast(Boolean) ?? name;
    return last.length + 2 > LINE ? inTwoLines(last) : endOf(name, LINE);
  }
  if (/\s/.test(name)) return shorten(name, PHRASE);
  return type === "identifier" ? inTwoLines(name) : shorten(name, WORD);
}

/** It is broken at the dot, dash or underscore that is nearest its middle, and a line that is too long loses its start. */
function inTwoLines(name) {
  const joints = [...name.matchAll(/(?<=.[._:-])[^._:-](?=.{3})/g)].map((found) => found.index);
  const [at] = joints.sort((one, other) => Math.abs(2 * one - name.length) - Math.abs(2 * other - name.length));
  const lines = name.length > LINE && at ? [name.slice(0, at), name.slice(at)] : [name];
  return lines.map((line) => endOf(line, WORD)).join("\n");
}

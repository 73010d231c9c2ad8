// Building elements. Strings only ever become text nodes or attribute values, so stored markup stays text.

import shapes from "../../vendor/lucide.js";

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked", "selected"]);
const isShown = (child) => child !== null && child !== undefined && child !== false && child !== "";

/** `h("a.button.quiet", { href, onclick }, "text", child)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes);
  fill(element, children);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

/** A path that is too long for its line then breaks after a slash. */
export const breakable = (text) => text.split(/(?<=\/)/).map((part, place) => [place > 0 && h("wbr"), part]);

export function icon(name) {
  const parts = shapes[name].map(([tag, attributes]) => svg(tag, attributes));
  return fill(svg("svg", { viewBox: "0 0 24 24", class: "icon", "aria-hidden": "true" }), parts);
}

export function svg(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

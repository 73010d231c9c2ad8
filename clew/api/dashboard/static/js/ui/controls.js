// Buttons, fields and other small parts that every page uses.

import { h, icon } from "../lib/dom.js";

export function button(label, onclick, { icon: name, look = "plain", ...attributes } = {}) {
  return h(`button.button.${look}`, { type: "button", onclick, ...attributes }, name && icon(name), label);
}

export function iconButton(name, label, onclick) {
  return h("button.button.quiet.square", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
}

/** A choice is `[value, text]` or `{ group, choices }`. A value that is none of them, as from a link, is added. */
export function select(label, choices, value, onchange, attributes = {}) {
  const option = (choice) =>
    choice.group
      ? h("optgroup", { label: choice.group }, choice.choices.map(option))
      : h("option", { value: choice[0] }, choice[1]);
  const changed = (event) => onchange?.(event.target.value);
  const element = h("select", { "aria-label": label, onchange: changed, ...attributes }, choices.map(option));
  if (![...element.options].some((each) => each.value === String(value)))
    element.append(option([value, String(value)]));
  element.value = value;
  return element;
}

export function toggle(label, checked, onchange, title) {
  const input = h("input", { type: "checkbox", role: "switch", checked, onchange: () => onchange(input.checked) });
  return h("label.switch", { title }, input, label);
}

export function checkbox(label, attributes) {
  return h("label.check", h("input", { type: "checkbox", ...attributes }), label);
}

export function field(label, control, hint) {
  return h(".field", h("label", h("span", label), control), hint && h("small", hint));
}

export function badge(text, { tone = "neutral", icon: name, title } = {}) {
  return h("span.badge", { "data-tone": tone, title }, name && icon(name), text);
}

export const strengthBadge = (strength) =>
  badge(strength, { tone: strength, title: "How well it answers the query by itself" });

export function pageHeader(title, subtitle, ...actions) {
  return h("header.page-header", h("", h("h1", title), subtitle && h("p.muted", subtitle)), h(".row", actions));
}

export function section(title, ...children) {
  return h("section.block", { "aria-label": title }, h("h2", title), children);
}

/** Pairs of a term and its value. One without a value is left out. */
export function facts(pairs) {
  return h(
    "dl.facts",
    pairs.filter(([, value]) => value).map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
}

export function table(headings, rows) {
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h("tbody", rows),
  );
}

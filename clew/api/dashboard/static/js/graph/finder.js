// A box that suggests entities as their name is typed.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { named } from "./entity.js";

const PAUSE_MS = 200;
const SUGGESTIONS = 8;
const FETCHED = 30;
let made = 0;

/** `onPick` gets an entity, or just `{ name }` when Enter is pressed on what was typed. */
export function finder(namespace, attributes, onPick, isPreferred = () => false) {
  let [found, active, timer, pending] = [[], -1];
  const list = h("ul.suggestions", {
    id: `suggestions-${++made}`,
    role: "listbox",
    hidden: true,
    onmousedown: (event) => event.preventDefault(),
  });
  const input = h("input", {
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": false,
    ...attributes,
    onkeydown,
    // In a dialog the list takes up room, and closing it would move the button that is being pressed.
    onblur: () => (input.closest("dialog") ? cancel() : close()),
    oninput() {
      clearTimeout(timer);
      highlight(-1);
      timer = setTimeout(suggest, PAUSE_MS);
    },
  });

  async function suggest() {
    if (!input.value.trim()) return close();
    pending?.abort();
    const { signal } = (pending = new AbortController());
    try {
      const page = await get("/v1/entities", { name: input.value, namespace: namespace(), limit: FETCHED }, signal);
      const rank = (entity) => (entity.exact ? 0 : 2) + (isPreferred(entity) ? 0 : 1);
      const ranked = [...page.items, ...page.similar].sort((one, other) => rank(one) - rank(other));
      open(ranked.slice(0, SUGGESTIONS), "No entity has a name like this.");
    } catch (error) {
      if (!signal.aborted) open([], error.message);
    }
  }

  function open(entities, otherwise) {
    found = entities;
    const options = found.map((entity, place) =>
      h(
        "li",
        { id: `${list.id}-${place}`, role: "option", onclick: () => pick(entity) },
        named(entity),
        entity.lines && h("small.name.whereabouts", entity.path),
        h("small", entity.type),
      ),
    );
    fill(list, options.length ? options : h("li.muted", otherwise)).hidden = false;
    input.ariaExpanded = true;
    highlight(-1);
  }

  function cancel() {
    clearTimeout(timer);
    pending?.abort();
  }

  function close() {
    cancel();
    [found, list.hidden, input.ariaExpanded] = [[], true, false];
    highlight(-1);
  }

  function highlight(place) {
    active = place;
    [...list.children].forEach((option, at) => (option.ariaSelected = at === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
  }

  function pick(entity) {
    input.value = entity.name;
    close();
    onPick?.(entity);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" && found.length) highlight((active + 1) % found.length);
    else if (event.key === "ArrowUp" && found.length) highlight((active <= 0 ? found.length : active) - 1);
    else if (event.key === "Escape" && !list.hidden) close();
    else if (event.key === "Enter" && found[active]) pick(found[active]);
    else if (event.key === "Enter" && onPick && input.value.trim()) pick({ name: input.value.trim() });
    else return;
    event.preventDefault();
  }
  return h(".finder", input, list);
}

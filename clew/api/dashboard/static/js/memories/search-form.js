// The query box and its options. Typing never searches.

import { events } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { KINDS } from "../lib/kinds.js";
import { button, iconButton, select, toggle } from "../ui/controls.js";
import { moreFilters } from "./more-filters.js";
import { LONGEST_QUERY, SWITCHES, isOn } from "./ranked-view.js";

const PAGE_SIZES = [5, 10, 25, 50];
const HOPS = [["", "Usual hops"], [1, "1 hop"], ...[2, 3, 4].map((hops) => [hops, `${hops} hops`])];
const HINTS = {
  graph: ["Graph", "Also follow links from the best results to facts that share an entity"],
  route: ["Route", "Read the question's intent and dates, and choose settings to suit"],
  answer: ["Answer", "Write a short answer that cites the results"],
};

const placeholder = (isTask) =>
  isTask ? "Describe the task, or paste a whole issue" : "Ask a question, or name a thing";

export function searchForm(initial, scopes, onSearch, signal) {
  const view = { ...initial };
  const box = h("textarea", {
    "aria-label": "Search query",
    "aria-describedby": "search-keys",
    "data-shortcut": true,
    placeholder: placeholder(view.task),
    enterkeyhint: "search",
    rows: 1,
    value: view.search,
    oninput: fitBox,
    onkeydown(event) {
      // Enter also confirms an input method's choice, which Safari reports only by the key code.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      onsubmit(event);
    },
  });
  const clear = iconButton("x", "Clear search", () => {
    box.value = "";
    box.focus();
    search();
  });

  function fitBox() {
    clear.hidden = !box.value;
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  function search() {
    view.search = box.value.trim() ? box.value : "";
    if (view.search.length > LONGEST_QUERY) setTask(true);
    fitBox();
    onSearch({ ...view });
  }

  function onsubmit(event) {
    event.preventDefault();
    search();
  }

  function change(options) {
    Object.assign(view, options);
    if (view.search) search();
  }

  function setTask(on) {
    view.task = on || undefined;
    task.control.checked = on;
    box.placeholder = placeholder(on);
  }

  function kindChip(kind) {
    function onclick(event) {
      const chosen = !view.kinds.includes(kind);
      event.currentTarget.ariaPressed = chosen;
      change({ kinds: chosen ? [...view.kinds, kind] : view.kinds.filter((other) => other !== kind) });
    }
    return h("button.chip", { type: "button", "aria-pressed": view.kinds.includes(kind), onclick }, kind);
  }

  function optionSwitch(name) {
    const [label, hint] = HINTS[name];
    return toggle(label, isOn(view, name), (on) => (name === "graph" ? follow(on) : change({ [name]: on })), hint);
  }

  /** Hops are the graph's, so the two controls move together. */
  function follow(graph, hops = graph ? view.hops : undefined) {
    switches.graph.control.checked = graph;
    reach.value = hops ?? "";
    change({ graph, hops });
  }

  const reach = select("Hops", HOPS, view.hops ?? "", (hops) => follow(true, Number(hops) || null));
  const least = ["least", "Least relevance", { type: "number", min: 0, max: 1, step: "any", placeholder: "0 to 1" }];
  const [reveal, extra] = moreFilters("search-filters", [least], view.filters, (name, value) =>
    change({ filters: { ...view.filters, [name]: value } }),
  );
  reveal.textContent = "Filters";
  const switches = Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, optionSwitch(name)]));
  const task = toggle(
    "Files for a task",
    Boolean(view.task),
    (on) => (setTask(on), change({})),
    "Which source files to change, with their symbols and tests",
  );
  task.control.name = "task";
  for (const control of [reach, reveal, ...Object.values(switches)]) control.classList.add("only-search");
  const chips = [...new Set([...KINDS, ...view.kinds])].map(kindChip);

  /** Until the reader sets a switch, it shows what was done. */
  function showRouted({ detail: { by, set = {} } }) {
    switches.route.control.checked = Boolean(by) || isOn(view, "route");
    switches.graph.control.checked = set.graph ?? ((set.hops ?? view.hops) > 1 || isOn(view, "graph"));
  }

  /** On a phone the kinds are one row that scrolls. */
  function revealChosenKind() {
    const chosen = chips.find((chip) => chip.ariaPressed === "true");
    if (chosen) chosen.parentElement.scrollLeft += chosen.offsetLeft - chips[0].offsetLeft;
  }

  clear.hidden = !box.value;
  requestAnimationFrame(() => (fitBox(), revealChosenKind()));
  events.addEventListener("routed", showRouted, { signal });
  return h(
    "form.search.surface",
    { role: "search", onsubmit },
    h(".query", icon("search"), box, clear, button("Search", null, { type: "submit", look: "primary" })),
    h(
      ".row.options",
      select("Search scope", scopes, view.sscope, (sscope) => change({ sscope })),
      select(
        "Results",
        PAGE_SIZES.map((size) => [size, `Top ${size}`]),
        view.k,
        (k) => change({ k: Number(k) }),
      ),
      reach,
      h(".row.switches", Object.values(switches), task),
      reveal,
      h("small.keys", { id: "search-keys" }, h("kbd", "Shift+Enter"), " adds a line"),
    ),
    extra,
    h(".chips", { role: "group", "aria-label": "Kinds to search" }, chips),
  );
}

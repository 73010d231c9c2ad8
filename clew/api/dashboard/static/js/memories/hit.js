// A ranked result: the memory, its score, the path that reached it, and why.

import { fill, h, icon } from "../lib/dom.js";
import { headline } from "../lib/format.js";
import { address, memoryAddress } from "../lib/router.js";
import { badge, button, strengthBadge } from "../ui/controls.js";
import { marking } from "../ui/prose.js";
import { cardBody } from "./card.js";
import { evidence } from "./why.js";

const WHOLE_TEXT = 420;

export function hitCard(hit, found) {
  const rank = found.results.indexOf(hit) + 1;
  const panel = h(".why", { id: `why-${rank}`, hidden: true });
  const why = button(["Why", icon("chevron-down")], toggleWhy, {
    look: "quiet",
    "aria-expanded": false,
    "aria-controls": panel.id,
  });

  function toggleWhy() {
    fill(panel, evidence(hit, found)).hidden = !panel.hidden;
    why.ariaExpanded = !panel.hidden;
  }
  const text = hit.text.length > WHOLE_TEXT ? hit.snippet : hit.text;
  return h(
    "article.card.hit",
    { id: `result-${rank}`, tabindex: -1, "data-id": hit.id },
    h("span.rank", rank),
    h(
      "",
      cardBody(hit, { text, decorate: marking(found.explain?.terms ?? []) }),
      hit.via.map((via) => path(via, hit, found)),
    ),
    h(
      ".verdict",
      scoreBar(hit, found.results),
      h(".row", strengthBadge(hit.strength), hit.text_match && badge("text match")),
      why,
    ),
    panel,
  );
}

/** A link to a result's card on this page. */
export function resultLink(rank, selector, ...children) {
  function onclick(event) {
    event.preventDefault();
    const card = document.getElementById(`result-${rank}`);
    card.focus({ preventScroll: true });
    card.scrollIntoView({ block: "center" });
  }
  return h(selector, { href: `#result-${rank}`, onclick }, children);
}

function scoreBar(hit, all) {
  const best = Math.max(...all.map((each) => each.score));
  const share = best > 0 ? Math.max(0, Math.round((100 * hit.score) / best)) : 100;
  const attributes = {
    role: "meter",
    "aria-label": "Score against the top result",
    "aria-valuenow": share,
    title: `Score ${hit.score}`,
  };
  return h(".score", attributes, h(".bar", { "--share": `${share}%` }), `${share}%`);
}

function path(via, hit, { results }) {
  const place = results.findIndex((each) => each.id === via.seed);
  const seed =
    place < 0
      ? h("a.step", { href: memoryAddress(via.seed) }, `memory ${via.seed.slice(0, 8)}`)
      : resultLink(place + 1, "a.step", h("b", place + 1), headline(results[place], 36));
  const link = via.entity
    ? h(
        "a.step.through",
        { href: address("/graph", { entity: via.entity, namespace: hit.namespace }) },
        icon("waypoints"),
        via.entity,
      )
    : h("span.step.through", `same ${via.link}`);
  return h(
    ".path",
    { role: "group", "aria-label": "Path to this result" },
    seed,
    h("i.thread"),
    link,
    h("i.thread"),
    h("span.here", "this memory"),
  );
}

// A ranked result: the memory, its score, the path that reached it, and why.

import { fill, h, icon } from "../lib/dom.js";
import { headline, shorten } from "../lib/format.js";
import { address, memoryAddress } from "../lib/router.js";
import { badge, button, strengthBadge } from "../ui/controls.js";
import { holds, quotedIn, terms } from "../ui/excerpt.js";
import { inline, prose, storedText } from "../ui/prose.js";
import { cardBody, dated } from "./card.js";
import { driftNotice } from "./drift.js";
import { evidence } from "./why.js";

const SOURCE_LINE = /^- \[\d+\] .*$/gm;
const TELLING_WORD = /\p{L}{6,}|\p{Lu}\p{L}{3,}|\d{2,}/gu;
const VERDICTS = {
  replaces: "A later note replaces this",
  "may-replace": "A later note on the same subject",
  repeats: "Said again later",
};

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
  return h(
    "article.card.hit",
    { id: `result-${rank}`, tabindex: -1, "data-id": hit.id },
    h("span.rank", rank),
    h(
      "",
      hitBody(hit, found),
      hit.via.length > 0 && path(hit, found),
      hit.later.map((later) => laterNote(later, hit, found)),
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

/** With the query's words marked; or, where the answer cites it, the words that it quotes or retells. */
export function hitBody(hit, { explain, answer, results }) {
  const asked = explain?.terms ?? [];
  if (!answer?.citations.includes(hit.id)) return cardBody(hit, { wanted: terms(asked) });
  const said = answer.text.replaceAll(SOURCE_LINE, "");
  const quoted = quotedIn(prose(said));
  const fields = prose([hit.why, hit.impact].join("\n\n"));
  if (holds(storedText(hit), quoted) || holds(fields, quoted)) return cardBody(hit, { wanted: quoted });
  const claims = said.split(/(?<=\[\d+\])(?!\[)/).filter((claim) => claim.includes(`[${results.indexOf(hit) + 1}]`));
  const retold =
    claims
      .join(" ")
      .replaceAll(/\[\d+\]/g, "")
      .match(TELLING_WORD) ?? [];
  return cardBody(hit, { wanted: terms([...asked, ...retold]) });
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

function laterNote(later, hit, { results }) {
  const place = results.findIndex((each) => each.id === later.id);
  const text = inline(shorten(later.text, 280));
  return h(
    "aside.later",
    { "data-verdict": later.verdict, "aria-label": "Later note" },
    h(
      ".row",
      h("b", VERDICTS[later.verdict]),
      dated(later.created_at),
      later.disputed && badge("disputed", { tone: "danger" }),
      h(
        "a.link.end",
        { href: address("/review", { namespace: hit.namespace, pair: `${hit.id}-${later.id}` }) },
        "Review",
      ),
    ),
    place < 0 ? h("a", { href: memoryAddress(later.id), dir: "auto" }, text) : resultLink(place + 1, "a", text),
    driftNotice(later.drift),
  );
}

/** Every step from a direct hit to this one. */
function path(hit, { results }) {
  function start({ seed, seed_text }) {
    if (!seed) return h("span.step", "your question");
    const place = results.findIndex((each) => each.id === seed);
    return place < 0
      ? h("a.step", { href: memoryAddress(seed) }, shorten(seed_text ?? `memory ${seed.slice(0, 8)}`, 36))
      : resultLink(place + 1, "a.step", h("b", place + 1), headline(results[place], 36));
  }

  function through({ entity, link, relation, words }) {
    if (!entity || words) return h("span.step.through", entity ?? `same ${link}`);
    const href = address("/graph", { entity, namespace: hit.namespace });
    return h("a.step.through", { href }, icon("waypoints"), relation ?? entity);
  }
  return h(
    ".path",
    { role: "group", "aria-label": "Path to this result" },
    hit.via.map((via) => [start(via), h("i.thread"), through(via), h("i.thread")]),
    h("span.here", "this memory"),
  );
}

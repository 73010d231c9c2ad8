// The evidence that came with a search. Nothing is computed here.

import { h } from "../lib/dom.js";
import { duration, shorten, words } from "../lib/format.js";
import { memoryAddress } from "../lib/router.js";
import { facts, section, table } from "../ui/controls.js";

const figure = (value) => value.toFixed(2);
// The legs' own scores, each on a scale of its own. All else is what a signal added, in log-odds.
const LEGS = { bm25: "Keywords (BM25)", cosine: "Meaning (cosine)", rerank_logit: "Reranker (logit)" };

export function evidence(hit, { explain }) {
  const recorded = hit.evidence ?? {};
  const legs = Object.entries(LEGS).flatMap(([name, label]) =>
    name in recorded ? [[label, figure(recorded[name])]] : [],
  );
  const signals = Object.entries(recorded)
    .filter(([name]) => !(name in LEGS))
    .sort(([, one], [, other]) => other - one);
  const largest = Math.max(...signals.map(([, value]) => Math.abs(value)));
  const bars = signals.map(([name, value]) => [
    h("dt", words(name)),
    h(
      "dd",
      h(".bar", { "--share": `${(100 * Math.abs(value)) / (largest || 1)}%`, "data-negative": value < 0 }),
      h("span", figure(value)),
    ),
  ]);
  const places = (explain?.stages ?? [])
    .filter((stage) => stage.top.length)
    .map((stage) => [`After ${words(stage.name)}`, placeIn(stage.top, hit.id)]);
  const numbers = [
    section("Signals", bars.length ? h("dl.signals", bars) : h("p.muted", "None was recorded for this result.")),
    h(
      ".stack",
      section(
        "Standing",
        facts([["Score", String(hit.score)], ["Relevance", `${figure(hit.relevance)} (${hit.strength})`], ...places]),
      ),
      legs.length > 0 && section("Raw scores", facts(legs)),
    ),
  ];
  return [
    h("p.reason", { dir: "auto" }, hit.reason),
    h("details", h("summary", "The numbers"), h(".numbers", numbers)),
  ];
}

export function searchTrace({ explain }) {
  if (!explain) return null;
  const dropped = explain.dropped.map((memory) =>
    h(
      "tr",
      h("td", h("a", { href: memoryAddress(memory.id) }, shorten(memory.text, 110))),
      h("td.muted", memory.reason),
    ),
  );
  const read = facts([
    ["Terms", explain.terms.join(", ") || "none"],
    ["Entities", explain.entities.join(", ") || "none"],
    ["Stages", explain.stages.map((stage) => `${words(stage.name)} ${duration(stage.took_ms)}`).join(" · ")],
    ["Graph", explain.seeds.length && `${explain.links.length} links weighed, from ${explain.seeds.length} results`],
  ]);
  return h(
    "details.trace",
    h("summary", "How this search ran"),
    h(".surface.stack", read, dropped.length > 0 && table(["Left out", "Reason"], dropped)),
  );
}

function placeIn(top, id) {
  const place = top.findIndex(([other]) => other === id);
  return place < 0 ? `not in the top ${top.length}` : `#${place + 1}`;
}

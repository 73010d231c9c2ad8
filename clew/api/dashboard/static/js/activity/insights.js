// /insights: how the agents' searches are going.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import {
  counted,
  duration,
  headline,
  memoryCount,
  number,
  percent,
  setTitle,
  shorten,
  timezone,
} from "../lib/format.js";
import { address, memoryAddress, setAddress } from "../lib/router.js";
import { namespaceChoices } from "../lib/scopes.js";
import { pageHeader, select, table } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { inline } from "../ui/prose.js";
import { empty, loading, region } from "../ui/states.js";
import { chart } from "./chart.js";

const MORE_MISSED = 50;
const SPANS = [
  [1, "Last 24 hours"],
  [7, "Last 7 days"],
  [30, "Last 30 days"],
  [90, "Last 90 days"],
];

export async function insightsPage(root, { params, signal }) {
  const filters = { days: params.get("days") || 7, namespace: params.get("namespace") ?? "" };
  const body = h("");
  const load = region(body, signal);
  const draw = async (signal) => {
    const fetchPage = (fields) => get("/v1/insights", { ...filters, ...fields, timezone }, signal);
    return report(await fetchPage(), filters.namespace, fetchPage);
  };
  const change = (name) => (value) => {
    filters[name] = value;
    setAddress(address("/insights", filters), { replace: true });
    load(draw);
  };
  setTitle("Insights");
  fill(root, loading());
  const choices = [["", "All namespaces"], ...(await namespaceChoices(signal))];
  const controls = [
    select("Namespace", choices, filters.namespace, change("namespace")),
    select("Period", SPANS, filters.days, change("days")),
  ];
  fill(root, pageHeader("Insights", "How your agents' searches are going.", controls), body);
  await load(draw);
}

const nameOf = (memory) => (memory.type === "chunk" ? `${memory.document}: ${headline(memory)}` : memory.text);

function report(found, namespace, fetchPage) {
  const leftOut = found.web_searches
    ? `Left out: ${counted(found.web_searches, "search", "searches")} from this dashboard.`
    : "";
  if (!found.searches) {
    return empty(
      "chart-column",
      "No agent has searched in this period",
      `Choose a longer one, or connect an agent with \`clew setup claude-code\`. ${leftOut}`,
    );
  }
  const recalled = (list) => list.map(({ memory, count }) => [memoryAddress(memory.id), nameOf(memory), count]);
  return h(
    ".stack",
    figures(found),
    charts(found),
    h(
      ".panels",
      missedQueries(found, namespace, fetchPage),
      h(".stack", searchers("Client", found.clients), searchers("User", found.users)),
      ranking("Most recalled", recalled(found.most_recalled), "No search has recalled a memory."),
      ranking(
        "Least recalled",
        recalled(found.least_recalled),
        "There are no memories here, only documents and commits.",
      ),
    ),
    leftOut && h("small", leftOut),
  );
}

function figures({ searches, errors, misses, median_ms, p95_ms, unrecalled, memories }) {
  const figure = (label, value, note) => h(".surface", h("dt", label), h("dd", h("b", value), h("small", note)));
  return h(
    "dl.figures",
    figure("Searches", number(searches), errors ? `${number(errors)} failed` : "none failed"),
    figure("Median latency", duration(median_ms), `95% within ${duration(p95_ms)}`),
    figure("Found nothing good", percent(misses, searches - errors), counted(misses, "search", "searches")),
    figure("Not recalled", number(unrecalled), `of ${memoryCount(memories)}`),
  );
}

function charts({ periods, step }) {
  const style =
    step === "hour" ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } : { month: "short", day: "numeric" };
  const shared = {
    periods,
    nameOf: (period) => new Date(period.start).toLocaleString(undefined, style),
    format: number,
  };
  const series = (label, name, colour) => ({ label, colour, value: (period) => period[name] });
  return h(
    ".charts",
    chart({ ...shared, title: "Searches", series: [series("searches", "searches", 0)] }),
    chart({
      ...shared,
      title: "Latency",
      format: duration,
      series: [series("p95", "p95_ms", "pale"), series("median", "median_ms", 2)],
    }),
    chart({ ...shared, title: "Found nothing good", series: [series("searches", "misses", 1)] }),
  );
}

function missedQueries(found, namespace, fetchPage) {
  const sscope = namespace ? `namespace:${namespace}` : "all";
  const rows = ({ missed }) =>
    missed.map(({ query, count }) => [address("/memories", { search: query, sscope }), query, count]);
  const wiped =
    found.wiped_misses > 0 &&
    `A wipe has blanked the queries of ${counted(found.wiped_misses, "such search", "such searches")}.`;
  const element = ranking("Queries that found nothing good", rows(found), wiped || "Every search found something.");
  if (!found.missed.length) return element;
  const list = element.querySelector("ol");
  const following = ({ missed_queries }) => (list.children.length < missed_queries ? list.children.length : null);

  async function addPage(missed_from) {
    const next = await fetchPage({ missed_from, limit: MORE_MISSED });
    list.append(...rows(next).map(rankedItem));
    return following(next);
  }
  return fill(element, ...element.children, showMore(following(found), addPage), wiped && h("p.muted", wiped));
}

function rankedItem([href, text, count]) {
  return h("li", h("a", { href, dir: "auto" }, inline(shorten(text, 160))), h("span.count", `${number(count)}×`));
}

function ranking(title, rows, otherwise) {
  return h(
    "section.surface.ranking",
    { "aria-label": title },
    h("h2", title),
    rows.length ? h("ol", rows.map(rankedItem)) : h("p.muted", otherwise),
  );
}

function searchers(label, list) {
  const row = ({ name, searches, misses, errors, median_ms }) =>
    h(
      "tr",
      h("td", h("a", { href: address("/activity", { [label.toLowerCase()]: name }) }, name)),
      [number(searches), percent(misses, searches - errors), duration(median_ms)].map((value) => h("td", value)),
    );
  return h(
    "section.surface.searchers",
    { "aria-label": `By ${label.toLowerCase()}` },
    table([label, "Searches", "Missed", "Median"], list.map(row)),
  );
}

// Running a search, and laying out what it found.

import { events, post, stream } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { counted, day, duration, words } from "../lib/format.js";
import { address } from "../lib/router.js";
import { badge } from "../ui/controls.js";
import { empty, notice } from "../ui/states.js";
import { answerPanel } from "./answer.js";
import { hitBody, hitCard } from "./hit.js";
import { listingPanel, taskFiles } from "./listing.js";
import { isOn, requestOf, taskOf } from "./ranked-view.js";
import { searchTrace } from "./why.js";

const TIMES = ["since", "until", "as_of"];
const MOST_FILES = 20;
const CUT_SHORT = "The answer was cut short. Search again to retry.";

// Kept for Back, which should neither log a second search nor pay for a second answer.
let last = null;
for (const name of ["changed", "signed-out"]) events.addEventListener(name, () => (last = null));

export async function results(view, reuse, signal) {
  const request = view.task ? taskOf(view) : requestOf(view);
  const key = JSON.stringify(request);
  const drawn = (found) => (view.task ? taskFiles(found, request.namespace) : draw(found).element);
  if (reuse && last?.key === key) return drawn(last.found);
  const { found, answering } = view.task
    ? { found: await post("/v1/locate", request, signal) }
    : await search(request, isOn(view, "answer"), signal);
  if (view.task && view.sscope === "all")
    found.notices.push(`Files are looked for in one namespace at a time. These are from ${request.namespace}.`);
  if (!answering) return drawn((last = { key, found }).found);
  const page = draw(found, true);
  follow(answering, page).then((found) => found && (last = { key, found }));
  return page.element;
}

/** `answering` is the rest of an answer's stream. A listing is its own answer. */
async function search(request, withAnswer, signal) {
  const stopping = new AbortController();
  const answering = withAnswer && stream("/v1/answer", request, AbortSignal.any([signal, stopping.signal]));
  const found = answering ? (await answering.next()).value.response : await post("/v1/search", request, signal);
  if (!found.listing && !found.listable) return { found, answering };
  stopping.abort();
  if (!found.listing) return search({ ...request, route: true, route_by: "rules" }, withAnswer, signal);
  const { asks, namespace, project } = found.listing;
  const task = { query: request.query, namespace, project, limit: MOST_FILES };
  return { found: { ...found, answer: null, located: asks === "files" && (await post("/v1/locate", task, signal)) } };
}

async function follow(answering, { answer, finish }) {
  try {
    for await (const event of answering) {
      if (event.event === "done") return (finish(event.response), event.response);
      answer.add(event.text);
    }
    answer.fail(CUT_SHORT);
  } catch (error) {
    answer.fail(`${CUT_SHORT} ${error.message}`);
  }
}

function draw(found, streaming = false) {
  const noticesOf = (response) => response.notices.map((text) => notice(text));
  const notices = h(".stack", noticesOf(found));
  const answer = (streaming || found.answer) && answerPanel(found.results);
  const cards = found.results.map((hit) => hitCard(hit, found));

  function finish(done) {
    answer.finish(done.answer);
    fill(notices, noticesOf(done));
    done.results.forEach((hit, place) => {
      if (done.answer.citations.includes(hit.id))
        cards[place].querySelector(".card-body").replaceWith(hitBody(hit, done));
    });
  }
  if (found.answer) answer.finish(found.answer);
  events.dispatchEvent(new CustomEvent("routed", { detail: found.route ?? {} }));
  const list = cards.length
    ? h(
        "ol.cards",
        { "aria-label": "Results" },
        cards.map((card) => h("li", card)),
      )
    : !found.listing && empty("search", "Nothing found", "Try other words, fewer kinds or a wider scope.");
  const element = h(
    ".stack",
    found.listing ? [listingPanel(found.listing, found.located), notices, heading(found)] : [heading(found), notices],
    answer && answer.element,
    relations(found),
    list,
    searchTrace(found),
  );
  return { element, answer, finish };
}

function relations({ relations = [] }) {
  const sentence = ({ source, verb, target, declared }) =>
    h("li", `${source} ${verb} ${target}`, declared && h("small", " (declared)"));
  return relations.length > 0 && h("ul.stated.surface", { "aria-label": "Relations" }, relations.map(sentence));
}

function heading({ results, took_ms, route, entity }) {
  return h(
    ".row.list-heading",
    h("h2", { role: "status" }, counted(results.length, "result")),
    h("span.muted", duration(took_ms)),
    route && badge(routing(route), { icon: "route", title: `Routed by ${route.by}` }),
    entity &&
      h(
        "a.link.end",
        { href: address("/graph", { entity: entity.id }) },
        icon("waypoints"),
        `See ${entity.name} in the graph`,
      ),
  );
}

function routing({ intent, set }) {
  function value(name, chosen) {
    if (typeof chosen === "boolean") return chosen ? "on" : "off";
    return TIMES.includes(name) ? day(chosen) : [chosen].flat().join(" ");
  }
  return [intent, ...Object.entries(set).map(([name, chosen]) => `${words(name)} ${value(name, chosen)}`)].join(" · ");
}

// An answer as it arrives, with each `[n]` a link to the nth card.

import { fill, h, icon } from "../lib/dom.js";
import { headline } from "../lib/format.js";
import { prose } from "../ui/prose.js";
import { notice } from "../ui/states.js";
import { resultLink } from "./hit.js";

const WRITERS = { llm: "Written by the language model", extractive: "Quoted from the results" };

export function answerPanel(results) {
  let text = "";
  const writer = h("span.muted", "Writing…");
  const body = h("", { "aria-live": "polite" });
  const element = h(
    "section.answer",
    { "aria-label": "Answer", "aria-busy": true },
    h(".row", icon("sparkles"), h("h2", "Answer"), writer),
    body,
  );

  function citation(rank) {
    if (!results[rank - 1]) return `[${rank}]`;
    return Object.assign(resultLink(rank, "a.citation", rank), {
      ariaLabel: `Result ${rank}`,
      title: headline(results[rank - 1]),
    });
  }

  function show(whole) {
    text = whole;
    const decorate = (plain) => plain.split(/\[(\d+)\]/).map((part, place) => (place % 2 ? citation(part) : part));
    fill(body, prose(text, { decorate }));
  }

  function settle(label) {
    element.ariaBusy = false;
    writer.textContent = label;
  }
  return {
    element,
    add: (piece) => show(text + piece),
    finish(answer) {
      show(answer.text);
      element.dataset.found = answer.found;
      const unfound = answer.by === "extractive" && answer.citations.length ? "Not sure" : "Not found";
      settle(answer.found ? WRITERS[answer.by] : unfound);
    },
    fail: (message) => (body.append(notice(message, "danger")), settle("")),
  };
}

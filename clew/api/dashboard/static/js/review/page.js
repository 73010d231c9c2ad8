// /review: what waits for a decision, one item at a time, each settled by one key. The address names the item.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number, setTitle } from "../lib/format.js";
import { address, go, redraw, setAddress } from "../lib/router.js";
import { namespaceChoices } from "../lib/scopes.js";
import { canWrite, viewer } from "../lib/session.js";
import { act, actingButton } from "../ui/acting.js";
import { badge, pageHeader, select } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { empty, loading, notice } from "../ui/states.js";
import { actionButton, attempt, toast } from "../ui/toast.js";
import { SORTS } from "./items.js";

const LONGEST_PAGE = 1000;
const DECIDED_PAGE = 10;
const NOTHING =
  "A later memory that speaks of the same thing as an earlier one waits here, and so does a note whose code has changed.";
/** These decide nothing about an item that has not been read. */
const HARMLESS_KEYS = ["n", "u"];
const isOvertaken = (error) => [404, 409].includes(error.status);

export async function reviewPage(root, { params, signal, redrawWith }) {
  const namespace = params.get("namespace") || viewer.namespace;
  const fetchPage = (fields) => get("/v1/reviews", { namespaces: namespace, ...fields }, signal);
  const [current, decided] = [h("section.review", { "aria-label": "To review", tabindex: -1 }), h(".stack")];
  const skipped = new Set();
  /** What was done here, each as `{ sort, id, undo }`. */
  let done = [];
  let shown, lastKey, keys;

  /** Shows the item `{ sort, id }`, or else the next, of that sort if it can. One decision may settle others too. */
  async function show({ sort = shown?.sort, id } = {}) {
    const [queue] = await Promise.all([fetchPage({ limit: Math.min(skipped.size + 5, LONGEST_PAGE) }), showDecided()]);
    const notices = [...queue.notices];
    let found = id && (await read({ sort, id }));
    if (id && !found)
      notices.push("What you came for is no longer here: it was forgotten, or this token may not read it.");
    for (const next of waiting(queue, sort)) found ||= await read(next);
    shown = found;
    const place = { namespace: params.get("namespace"), ...(shown && { [shown.sort]: shown.id }) };
    setAddress(address("/review", place), { replace: true });
    draw(queue, notices);
  }

  async function read({ sort, id }) {
    try {
      const item = await SORTS[sort].read(id, signal);
      return { sort, id: item.id, item };
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }

  function waiting(queue, first) {
    const sorts = Object.keys(SORTS).sort((one, other) => (other === first) - (one === first));
    const all = sorts.flatMap((sort) => SORTS[sort].listed(queue).map(({ id }) => ({ sort, id })));
    if (all.every(({ id }) => skipped.has(id))) skipped.clear();
    return all.filter(({ id }) => !skipped.has(id));
  }

  function draw(queue, notices) {
    const focused = document.activeElement.ariaKeyShortcuts;
    keys = {};
    const undoing = done.length > 0 && keyed({ key: "u", label: "Undo", run: () => undo(done.at(-1)) }, "quiet");
    fill(
      current,
      notices.map((text) => notice(text)),
      queue.total > 0 && queue.outrun_total > 0 && sortChips(queue),
      shown ? card(queue, undoing) : empty("check", "Nothing to review", NOTHING, undoing),
    );
    if (current.getBoundingClientRect().top < 0) current.scrollIntoView();
    if (document.activeElement === document.body)
      (current.querySelector(`[aria-keyshortcuts="${focused}"]`) ?? current).focus({ preventScroll: true });
  }

  function sortChips(queue) {
    const chip = ([sort, { label, total, listed }]) => {
      const onclick = () => attempt(() => act(() => first(sort, listed(queue)), { prompt: true }));
      return h(
        "button.chip",
        { type: "button", "aria-pressed": sort === shown?.sort, onclick },
        `${label} ${number(total(queue))}`,
      );
    };
    const first = (sort, items) => (items.forEach(({ id }) => skipped.delete(id)), show({ sort }));
    return h(".chips", { role: "group", "aria-label": "What to review" }, Object.entries(SORTS).map(chip));
  }

  function card(queue, undoing) {
    const { item, id } = shown;
    const sort = SORTS[shown.sort];
    const settled = sort.settled(item);
    const skip = () => (skipped.add(id), show());
    return h(
      ".surface",
      h(
        ".row.noticed",
        settled ? [badge("Settled", { tone: "strong" }), h("span", settled)] : sort.heading(item),
        h("span.muted.end", { role: "status" }, `${number(queue.total + queue.outrun_total)} to review`),
      ),
      sort.body(item),
      h(
        ".row.choices",
        settled ? (item.decided || item.confirmed) && reopening({ ...shown, ...sort.decided(item) }) : choices(shown),
        keyed({ key: "n", label: settled ? "Next" : "Skip", run: skip }, "quiet.end"),
        undoing,
      ),
    );
  }

  function choices({ sort, id, item }) {
    const own = (item.earlier ?? item).namespace;
    if (!canWrite(own)) return h("span.muted", `This token may only read ${own}.`);

    function moveOn(undo) {
      if (undo) done.push({ sort, id, undo });
      shown = { sort };
      return redraw();
    }

    async function settle(run) {
      try {
        const outcome = await run();
        if (!outcome) return;
        await moveOn(outcome.undo);
        toast(outcome.message, { notices: outcome.notices });
      } catch (error) {
        if (!isOvertaken(error)) throw error;
        await redraw();
        const settled = shown?.id === id && SORTS[sort].settled(shown.item);
        throw settled ? new Error(`Someone was first, so nothing was done. ${settled}.`) : error;
      }
    }
    return SORTS[sort].choices(item, moveOn).map((choice) => keyed({ ...choice, run: () => settle(choice.run) }));
  }

  /** A step that someone has overtaken can never be undone, so it too leaves the stack. */
  async function undo(step) {
    const last = done.findLast(({ id }) => id === step.id);
    try {
      const { notices } = await step.undo();
      done = done.filter((each) => each !== last);
      await show(step);
      toast("Undone.", { notices });
    } catch (error) {
      if (!isOvertaken(error)) throw error;
      done = done.filter(({ id }) => id !== step.id);
      await show(step);
      throw new Error("Someone has changed this since, so nothing was undone. This is how it stands.");
    }
  }

  const reopening = (step, look) =>
    canWrite(namespace) && actionButton("Reopen", () => undo(step), { icon: "undo-2", look });

  function keyed({ key, label, meaning, run }, look) {
    keys[key] = run;
    return actingButton([label, h("kbd", { "aria-hidden": true }, key.toUpperCase())], () => press(key), {
      look,
      title: meaning,
      "aria-keyshortcuts": key,
    });
  }

  function press(key, prompt = false) {
    const run = keys[key];
    return attempt(() => act(() => ((lastKey = key), run()), { prompt }));
  }

  async function showDecided() {
    const fetchDecided = (cursor) => fetchPage({ decided: true, limit: DECIDED_PAGE, cursor });
    const rows = (page) =>
      Object.entries(SORTS)
        .flatMap(([sort, { listed, decided }]) => listed(page).map((item) => ({ sort, id: item.id, ...decided(item) })))
        .sort((one, other) => new Date(other.at) - new Date(one.at))
        .map(row);
    const row = (step) =>
      h(
        "li",
        h(
          "",
          h("a", { href: address("/review", { namespace, [step.sort]: step.id }), dir: "auto" }, step.title),
          h("small", step.account),
        ),
        reopening(step, "quiet"),
      );
    const page = await fetchDecided();
    const list = h("ul.sources.surface", { "aria-label": "Decided" }, rows(page));

    async function addPage(cursor) {
      const next = await fetchDecided(cursor);
      list.append(...rows(next));
      return next.next;
    }
    fill(
      decided,
      list.children.length > 0 && [h(".row.list-heading", h("h2", "Decided")), list, showMore(page.next, addPage)],
    );
  }

  function onkeydown(event) {
    const key = event.key.toLowerCase();
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, key)) return;
    if (event.target.closest("input, select") || document.querySelector("dialog[open]")) return;
    event.preventDefault(); // or the letter would be typed into the form that it opens
    press(key, HARMLESS_KEYS.includes(key) && key !== lastKey);
  }

  setTitle("Review");
  fill(root, loading());
  const names = await namespaceChoices(signal);
  const chooser = select("Namespace", names, namespace, (chosen) => go(address("/review", { namespace: chosen })));
  const sort = Object.keys(SORTS).find((name) => params.get(name));
  await show({ sort, id: params.get(sort) });
  fill(
    root,
    pageHeader("Review", "Which of these still hold? Nothing leaves search until someone decides.", chooser),
    current,
    decided,
  );
  redrawWith(() => show(shown ?? {}));
  addEventListener("keydown", onkeydown, { signal });
}

// /review: the undecided pairs, one at a time, each settled by one key.

import { get, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number, setTitle, shorten } from "../lib/format.js";
import { address, go } from "../lib/router.js";
import { namespaces } from "../lib/scopes.js";
import { canWrite, viewer } from "../lib/session.js";
import { badge, button, pageHeader, select } from "../ui/controls.js";
import { showMore } from "../ui/paging.js";
import { empty, loading, notice } from "../ui/states.js";
import { attempt, toast } from "../ui/toast.js";
import { sideBySide } from "./pair.js";

const FETCHED = 200;
const DECIDED_PAGE = 10;
const DECISIONS = {
  replace: ["r", "Replace", "The later one replaces the earlier."],
  same: ["s", "Same", "They are one fact."],
  both: ["b", "Both true", "Both are true."],
};
const VERDICTS = { replaces: "Looks replaced", "may-replace": "Same subject", repeats: "Looks repeated" };
const pathOf = (pair) => `/v1/reviews/${encodeURIComponent(pair.id)}`;

export async function reviewPage(root, { params, signal }) {
  const namespace = params.get("namespace") || viewer.namespace;
  const fetchPage = (fields) => get("/v1/reviews", { namespaces: namespace, ...fields }, signal);
  const [current, decided] = [h("section.review", { "aria-label": "Pair", tabindex: -1 }), h(".stack")];
  const [settled, skipped] = [[], new Set()];
  let queue, pair;
  let busy = false;

  /** The queue is read again after each decision, which may settle other pairs of the same memories. */
  async function show(wanted) {
    [queue] = await Promise.all([fetchPage({ limit: FETCHED }), showDecided()]);
    while (wanted && queue.next && !queue.items.some((each) => each.id === wanted)) {
      const more = await fetchPage({ limit: FETCHED, cursor: queue.next });
      queue = { ...more, items: [...queue.items, ...more.items] };
    }
    draw(wanted);
  }

  function draw(wanted) {
    if (queue.items.every((each) => skipped.has(each.id))) skipped.clear();
    pair = queue.items.find((each) => each.id === wanted) ?? queue.items.find((each) => !skipped.has(each.id));
    const undoing = settled.length > 0 && keyed("u", "Undo", undo, "quiet");
    fill(
      current,
      queue.notices.map((text) => notice(text)),
      pair
        ? h(
            ".surface",
            h(
              ".row.noticed",
              badge(VERDICTS[pair.verdict], { tone: pair.verdict === "replaces" ? "medium" : "neutral" }),
              h("span.muted", pair.reason),
              h("span.muted.end", { role: "status" }, `${number(queue.total)} to review`),
            ),
            sideBySide(pair),
            h(".row.choices", choices(), keyed("n", "Skip", skip, "quiet.end"), undoing),
          )
        : empty(
            "check",
            "Nothing to review",
            "When a later memory speaks of the same thing as an earlier one, the pair waits here.",
            undoing,
          ),
    );
    if (document.activeElement === document.body) current.focus({ preventScroll: true });
  }

  function choices() {
    if (!canWrite(namespace)) return h("span.muted", `This token may only read ${namespace}.`);
    return Object.entries(DECISIONS).map(([decision, [key, label, meaning]]) =>
      Object.assign(
        keyed(key, label, () => decide(decision)),
        { title: meaning },
      ),
    );
  }

  /** A key that is pressed twice must not settle a pair that has not been seen. */
  function keyed(key, label, action, look) {
    async function run() {
      if (busy) return;
      busy = true;
      await attempt(action);
      busy = false;
    }
    return button([label, h("kbd", { "aria-hidden": true }, key.toUpperCase())], run, {
      look,
      "aria-keyshortcuts": key,
    });
  }

  async function decide(decision) {
    try {
      const { notices } = await post(pathOf(pair), { decision });
      settled.push(pair);
      toast(DECISIONS[decision][2], { notices });
    } finally {
      await show(); // also when someone else was first
    }
  }

  async function undo(undone = settled.at(-1)) {
    const { notices } = await remove(pathOf(undone));
    settled.splice(0, Infinity, ...settled.filter((each) => each.id !== undone.id));
    await show(undone.id);
    toast("Undone.", { notices });
  }

  function skip() {
    skipped.add(pair.id);
    draw();
  }

  async function showDecided() {
    const fetchDecided = (cursor) => fetchPage({ decided: true, limit: DECIDED_PAGE, cursor });
    const row = (each) =>
      h(
        "li",
        h(
          "",
          h("span", { dir: "auto" }, `${shorten(each.earlier.text, 70)} → ${shorten(each.later.text, 70)}`),
          h(
            "small",
            [DECISIONS[each.decided.decision][1], `by ${each.decided.by}`, each.decided.why]
              .filter(Boolean)
              .join(" · "),
          ),
        ),
        canWrite(namespace) && button("Reopen", () => attempt(() => undo(each)), { icon: "undo-2", look: "quiet" }),
      );
    const page = await fetchDecided();
    const list = h("ul.sources.surface", { "aria-label": "Decided" }, page.items.map(row));

    async function addPage(cursor) {
      const next = await fetchDecided(cursor);
      list.append(...next.items.map(row));
      return next.next;
    }
    fill(
      decided,
      page.items.length > 0 && [h(".row.list-heading", h("h2", "Decided")), list, showMore(page.next, addPage)],
    );
  }

  function onkeydown(event) {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog"))
      return;
    current.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`)?.click();
  }

  setTitle("Review");
  fill(root, loading());
  const names = (await namespaces(signal)).map((each) => [each.namespace, each.namespace]);
  const chooser = select("Namespace", names, namespace, (chosen) => go(address("/review", { namespace: chosen })));
  await show(params.get("pair"));
  fill(
    root,
    pageHeader("Review", "Which of these still hold? Nothing leaves search until someone decides.", chooser),
    current,
    decided,
  );
  addEventListener("keydown", onkeydown, { signal });
}

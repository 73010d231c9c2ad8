// /memories: the search form over either ranked results or the feed.

import { fill, h } from "../lib/dom.js";
import { setTitle, shorten } from "../lib/format.js";
import { namespaces, scopeChoices } from "../lib/scopes.js";
import { viewer } from "../lib/session.js";
import { addMemory } from "../memory/editor.js";
import { button, pageHeader } from "../ui/controls.js";
import { loading, region } from "../ui/states.js";
import { attempt } from "../ui/toast.js";
import { feed } from "./feed.js";
import { readView, writeView } from "./ranked-view.js";
import { results } from "./results.js";
import { searchForm } from "./search-form.js";

export async function memoriesPage(root, { params, signal, returning }) {
  fill(root, loading());
  const stored = await namespaces(signal);
  const scopes = await scopeChoices(stored, signal);
  const body = h("");
  const load = region(body, signal);

  function show(view, reuse) {
    setTitle(view.search ? shorten(view.search, 60) : "Memories");
    return load((signal) => (view.search ? results(view, reuse, signal) : feed(stored, scopes, reuse, signal)));
  }

  function search(view) {
    writeView(view);
    show(view, false);
  }

  const add = viewer.write.length > 0 && button("New memory", () => attempt(addMemory), { icon: "plus" });
  fill(
    root,
    pageHeader("Memories", "See what your agents see, and why.", add),
    searchForm(readView(params), scopes, search, signal),
    body,
  );
  await show(readView(params), returning);
}

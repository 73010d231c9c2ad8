// The button that adds a list's next page.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { attempt } from "./toast.js";

/** `addPage(cursor)` draws that page and returns the next cursor. */
export function showMore(cursor, addPage) {
  let busy = false;
  const holder = h(".more", { hidden: !cursor }, button("Show more", more));

  async function more() {
    if (busy) return;
    busy = true;
    await attempt(async () => (cursor = await addPage(cursor)));
    busy = false;
    holder.hidden = !cursor;
  }
  return holder;
}

// The button that adds a list's next page.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { attempt } from "./toast.js";

/** `addPage(cursor)` draws that page beside the button, and returns the next cursor. */
export function showMore(cursor, addPage) {
  let busy = false;
  const holder = h(".more", { hidden: !cursor }, button("Show more", more));

  const stops = () => [...holder.parentElement.querySelectorAll("a[href], button")];

  async function more() {
    if (busy) return;
    busy = true;
    const before = stops().indexOf(holder.firstChild);
    await attempt(async () => (cursor = await addPage(cursor)));
    // The keyboard goes on from the first new item, which has taken this button's place in the order.
    if (holder.isConnected) stops()[before].focus({ preventScroll: true });
    busy = false;
    holder.hidden = !cursor;
  }
  return holder;
}

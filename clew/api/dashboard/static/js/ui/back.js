// The button that leads back to where the reader came from.

import { cameFromInside, go } from "../lib/router.js";
import { button } from "./controls.js";

/** `home` is for a page that was opened by its address. */
export const backButton = (home) =>
  button("Back", () => (cameFromInside() ? history.back() : go(home)), { icon: "arrow-left", look: "quiet.back" });

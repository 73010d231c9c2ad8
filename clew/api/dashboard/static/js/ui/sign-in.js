// The page for a browser without a session.

import { fill, h } from "../lib/dom.js";
import { setTitle } from "../lib/format.js";
import { signIn } from "../lib/session.js";
import { button, field } from "./controls.js";
import { inline } from "./prose.js";
import { brand } from "./shell.js";
import { notice } from "./states.js";

const ADVICE =
  "On your own machine, `clew ui` opens a link that signs you in. On a team's server, its owner makes you a token with `clew token create`.";

export function signInPage(reason, onSignedIn) {
  const problem = h("", reason && notice(reason, "warning"));
  const token = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    placeholder: "clew_…",
  });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn({ token: token.value });
      await onSignedIn();
    } catch (error) {
      fill(problem, notice(error.message, "danger"));
    }
  }
  setTitle("Sign in");
  const submit = button("Sign in", null, { type: "submit", look: "primary" });
  return h(
    "main.sign-in",
    h(".brand", brand()),
    h("form.surface", { onsubmit }, h("h1", "Sign in"), problem, field("Token", token), submit),
    h("p.muted", inline(ADVICE)),
  );
}

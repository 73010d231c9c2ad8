// The field that names a namespace to write to. A slip of the keys must not start a new one unasked.

import { h } from "../lib/dom.js";
import { namespaces } from "../lib/scopes.js";
import { canWrite, viewer } from "../lib/session.js";
import { field } from "../ui/controls.js";

/** `check(typed)` throws a question the first time that it is given an unknown name. */
export async function namespaceField(name, { value, except } = {}) {
  const known = new Set([...(await namespaces()).map((each) => each.namespace), ...viewer.write]);
  const offered = [...known].filter((each) => each !== "*" && each !== except && canWrite(each));
  const input = h("input", { name, value, required: true, list: "namespaces", autocomplete: "off" });
  const options = offered.map((each) => h("option", { value: each }));
  let asked;

  function check(typed) {
    if (known.has(typed) || typed === asked || !canWrite(typed)) return;
    asked = typed;
    const alike = offered.find((each) => each.toLowerCase() === typed.toLowerCase());
    const question = alike ? `Did you mean ${alike}? If not` : "Start a new one? If so";
    throw new Error(`There is no namespace ${typed}. ${question}, press the button again to make it.`);
  }
  return { element: [field("Namespace", input), h("datalist", { id: "namespaces" }, options)], check };
}

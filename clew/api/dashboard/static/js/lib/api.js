// Calling the server. Every failure becomes an Error whose message can be shown.

const CHANGING_NOTHING = ["/v1/search", "/v1/answer", "/v1/locate", "/sign-in", "/v1/session"];
const UNREACHABLE =
  "Clew is not answering. If it runs on this machine, run `clew ui` for a new link; otherwise check the server.";

/** `signed-out` when this tab's session has ended; `changed` after a write; `routed` with each search's route. */
export const events = new EventTarget();

/** That of the session which this tab was drawn for. Another tab's sign-in must not lend it other rights. */
export const proof = { csrf: "" };

export const get = (path, fields, signal) => call("GET", path + queryString(fields), undefined, signal);
export const post = (path, fields = {}, signal) => call("POST", path, fields, signal);
export const patch = (path, fields) => call("PATCH", path, fields);
export const remove = (path, fields) => call("DELETE", path + queryString(fields));

/** The data of each server-sent event. */
export async function* stream(path, fields, signal) {
  const reader = (await send("POST", path, fields, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const data = JSON.parse(block.slice(block.indexOf("data:") + "data:".length));
      if (block.startsWith("event: error")) throw new Error(data.detail);
      yield data;
    }
  }
}

/** A list repeats its key, and what is unset is left out. */
export function queryString(fields = {}) {
  const pairs = Object.entries(fields).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return text && `?${text}`;
}

async function call(method, target, body, signal) {
  const found = await (await send(method, target, body, signal)).json();
  signal?.throwIfAborted();
  if (method !== "GET" && !CHANGING_NOTHING.includes(target)) events.dispatchEvent(new Event("changed"));
  return found;
}

async function send(method, target, body, signal) {
  const { csrf } = proof;
  const headers = { "Content-Type": "application/json", "X-Clew-CSRF": csrf };
  const response = await fetch(target, { method, headers, signal, body: JSON.stringify(body) }).catch((error) => {
    throw signal?.aborted ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered ${response.status}, and not as Clew does. Check any proxy.`;
  if (response.status === 401 && target !== "/sign-in" && csrf === proof.csrf)
    events.dispatchEvent(new Event("signed-out"));
  throw Object.assign(new Error(message), { status: response.status });
}

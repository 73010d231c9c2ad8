// What this browser remembers. Where storage is blocked or full, it lasts until the page is closed.

const PREFIX = "clew.";
const fallback = new Map();

/** A browser that blocks storage throws at the very mention of it. */
function unlessRefused(use, otherwise) {
  try {
    return use();
  } catch {
    return otherwise?.();
  }
}

export const recall = (name) =>
  fallback.get(name) ?? unlessRefused(() => localStorage.getItem(PREFIX + name)) ?? undefined;

export function keep(name, value) {
  fallback.delete(name);
  unlessRefused(
    () => localStorage.setItem(PREFIX + name, value),
    () => fallback.set(name, value),
  );
}

export function drop(name) {
  fallback.delete(name);
  unlessRefused(() => localStorage.removeItem(PREFIX + name));
}

/** The names that start so, with their values. */
export function recallAll(start) {
  const keys = unlessRefused(() => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) ?? [];
  const names = new Set([...keys.map((key) => key.slice(PREFIX.length)), ...fallback.keys()]);
  return [...names].map((name) => [name, name.startsWith(start) && recall(name)]).filter(([, value]) => value);
}

/** Keeps a value for this tab alone, and returns the one before it. */
export function swapInTab(name, value) {
  return unlessRefused(() => {
    const before = sessionStorage.getItem(PREFIX + name);
    sessionStorage.setItem(PREFIX + name, value);
    return before;
  });
}

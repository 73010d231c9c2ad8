// What this browser remembers. Where storage is blocked, it lasts until the page is closed.

const fallback = new Map();

export function recall(name) {
  try {
    return localStorage.getItem(`clew.${name}`) ?? fallback.get(name);
  } catch {
    return fallback.get(name);
  }
}

export function keep(name, value) {
  try {
    localStorage.setItem(`clew.${name}`, value);
  } catch {
    fallback.set(name, value);
  }
}

export function dropAll(prefix) {
  for (const name of [...fallback.keys()]) if (name.startsWith(prefix)) fallback.delete(name);
  try {
    for (const key of Object.keys(localStorage)) if (key.startsWith(`clew.${prefix}`)) localStorage.removeItem(key);
  } catch {
    // Storage is blocked, so all of it was in the fallback.
  }
}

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

// Numbers, times and names as people read them.

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const number = (value) => value.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const memoryCount = (count) => counted(count, "memory", "memories");
export const day = (moment) => new Date(moment).toLocaleDateString(undefined, { dateStyle: "medium" });
export const moment = (at) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const percent = (part, whole) => `${whole ? Math.round((100 * part) / whole) : 0}%`;
export const words = (name) => name.replaceAll(/[_-]/g, " ");

/** What was typed with commas between. */
export const items = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

const UNITS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 };

export function ago(at) {
  const seconds = (Date.now() - new Date(at)) / 1000;
  const unit = Object.keys(UNITS).find((name) => seconds >= UNITS[name]);
  return unit ? `${counted(Math.floor(seconds / UNITS[unit]), unit)} ago` : "just now";
}

export function duration(ms) {
  if (ms === null) return "–";
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms > 0 && ms < 10 ? 1 : 0)} ms`;
}

export function shorten(text, length) {
  const letters = [
    ...text
      .slice(0, 4 * length)
      .replaceAll(/\s+/g, " ")
      .trim(),
  ];
  return letters.length > length
    ? `${letters
        .slice(0, length - 1)
        .join("")
        .trimEnd()}…`
    : letters.join("");
}

/** As many of a path's last parts as fit, since its start is what it shares with the others. */
export function endOf(path, length) {
  const letters = [...path];
  if (letters.length <= length) return path;
  const end = letters.slice(1 - length).join("");
  return `…${end.slice(Math.max(end.replace(/\/$/, "").indexOf("/"), 0))}`;
}

/** What to call a memory in one line. */
export const headline = (memory, length = 80) =>
  shorten(memory.headings?.at(-1) || memory.title || memory.text, length);

export function setTitle(title) {
  document.title = `${title} · Clew`;
}

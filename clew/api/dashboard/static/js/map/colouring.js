// The ways to colour the map. Each gives a part's colour, the same in words, and a legend.

import { counted, day, number } from "../lib/format.js";

export const COLOURINGS = { "": "Plain", changes: "Recent change", people: "Who knows it", notes: "Notes" };
const STEPS = 4;
const PEOPLE = 6;
const NONE = "var(--surface)";

const month = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric" });
const tint = (colour, percent) => `color-mix(in srgb, var(${colour}) ${percent}%, var(--surface))`;

/** `legend` has pairs of a colour and its meaning. */
export function colouring(name, folder) {
  const tiles = folder.parts.length ? folder.parts : folder.entries;
  if (name === "people") return byPerson(tiles);
  if (name === "notes")
    return {
      title: "Notes that name it, or code in it",
      ...byCount(tiles, "--series-2"),
      words: ({ count }) => (count ? counted(count, "note") : "No notes"),
    };
  if (name !== "changes") return null;
  const quiet = (changed) => (changed ? `Last in ${month.format(new Date(changed))}` : "No commits");
  return {
    title: folder.latest
      ? `Commits in the ${folder.recent_days} days to ${day(folder.latest)}`
      : "No commits are stored",
    ...byCount(tiles, "--thread"),
    words: ({ count, changed }) => (count ? counted(count, "commit") : quiet(changed)),
  };
}

function byCount(tiles, colour) {
  const most = Math.max(0, ...tiles.map((tile) => tile.count));
  // The steps widen, since a few parts have most.
  const tops = [...new Set(Array.from({ length: STEPS }, (_, step) => Math.ceil(most * ((step + 1) / STEPS) ** 2)))];
  const shade = (step) => tint(colour, 10 + (38 * (step + 1)) / tops.length);
  const range = (low, high) => (low === high ? number(low) : `${number(low)}–${number(high)}`);
  const steps = tops.map((top, step) => [shade(step), range((tops[step - 1] ?? 0) + 1, top)]);
  return {
    colour: ({ count }) => (count ? shade(tops.findIndex((top) => Math.min(count, most) <= top)) : NONE),
    legend: [[NONE, "none"], ...(most ? steps : [])],
  };
}

function byPerson(tiles) {
  const known = Map.groupBy(
    tiles.filter((tile) => tile.expert),
    (tile) => tile.expert,
  );
  const lines = (name) => known.get(name).reduce((sum, tile) => sum + tile.lines, 0);
  const names = [...known.keys()].sort((one, other) => lines(other) - lines(one)).slice(0, PEOPLE);
  const shade = (name) => (names.includes(name) ? tint(`--series-${names.indexOf(name)}`, 30) : NONE);
  return {
    title: "Who has changed it most, and lately",
    colour: ({ expert }) => shade(expert),
    words: ({ expert }) => expert ?? "No commits",
    legend: [...names.map((name) => [shade(name), name]), [NONE, "someone else, or nobody"]],
  };
}

// The kinds of memory, as in clew/model/kinds.py. A test holds the two together.

export const KINDS = [
  "fact",
  "preference",
  "decision",
  "convention",
  "gotcha",
  "reference",
  "episode",
  "task",
  "open-question",
  "bug",
  "pattern",
  "learning",
  "context",
];

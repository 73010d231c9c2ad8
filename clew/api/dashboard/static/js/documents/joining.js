// Putting a document together again from its passages, which are all that the store keeps. See clew/ingest/chunking.py.
// A section is `{ rows, starts }`: its lines, and for each of its passages `{ place, row, inLine }`.

const HEADER_LINES = 8;
const MOST_BLANK = 3;
const OPENS_A_BLOCK = /^(?:[\s#>|]|[-*+] |\d+[.)] |```|~~~)/;
const RULE = /^(?=.*[=-])[|+:=-]+$/;

/** Where a passage begins within a line, the text holds its place between two of Unicode's noncharacters. */
export const IN_LINE = /\ufdd0(\d+)\ufdd1/;
const inLine = (place) => `\ufdd0${place}\ufdd1`;

/** Runs of passages under the same headings, as `[first, end]`. No list, table or code goes past a heading. */
export function runsOf(passages) {
  const firsts = [...passages.keys()].filter(
    (place) => JSON.stringify(passages[place].headings) !== JSON.stringify(passages[place - 1]?.headings),
  );
  return firsts.map((first, number) => [first, firsts[number + 1] ?? passages.length]);
}

export function joinedProse({ passages, format }, [first, end]) {
  const [rows, starts] = [[], []];
  // The lines of a page or a notebook are those of its markup, which may all be one.
  const hasOwnLines = !["html", "notebook"].includes(format);
  for (let place = first; place < end; place++) {
    const [passage, before] = [passages[place], place > first && passages[place - 1]];
    const gap = before && passage.lines && before.lines ? passage.lines[0] - before.lines[1] : 2;
    const length = hasOwnLines && passage.lines ? passage.lines[1] - passage.lines[0] + 1 : Infinity;
    let own = passage.text.split("\n");
    const repeated = before && (gap < 2 || format !== "markdown") ? repeatedHeader(before, own, length) : 0;
    own = rejoined(own.slice(repeated), length);
    const isInLine = gap === 0 && hasOwnLines;
    if (isInLine) rows.push(rows.pop() + spaceAfter(before.text) + inLine(place) + own.shift());
    else if (before && gap !== 1 && !(repeated && gap < 2)) rows.push(...blank(hasOwnLines ? gap - 1 : +!repeated));
    starts.push({ place, row: rows.length - isInLine, inLine: isInLine });
    rows.push(...own);
  }
  return { rows, starts };
}

const blank = (count) => Array(Math.min(Math.max(count, 0), MOST_BLANK)).fill("");

/** A line is cut at a space, unless it has none for a long way. */
const spaceAfter = (text) => (/\S{300}$|[。！？，、；]$/.test(text.slice(-300)) ? "" : " ");

/** Each part of a long table begins with its header, in fewer spaces and dashes. Returns how many lines that is. */
function repeatedHeader(before, rows, length) {
  const bare = (row) => row.replaceAll(/\s/g, "").replaceAll(/([-=])\1+/g, "$1");
  const [earlier, own] = [before.text.split("\n").map(bare), rows.slice(0, HEADER_LINES).map(bare)];
  const at = earlier.lastIndexOf(own[0]);
  let count = 0;
  while (at >= 0 && count < rows.length - 1 && own[count] && earlier[at + count]?.startsWith(own[count])) count++;
  // Rows may be alike too, but only the header's make a passage longer than it was in the file.
  if (rows.length >= length && !rows.includes("")) count = Math.min(count, rows.length - length);
  const isTable = [earlier.at(-1), own[0], rows[count]].every((row) => row.includes("|"));
  return isTable || own.slice(0, count).some((row) => RULE.test(row)) ? count : 0;
}

/** The short end of a long paragraph is stored after a blank line, which the file did not have. */
function rejoined(rows, length) {
  if (rows.length !== length + 2) return rows;
  const paragraphs = rows.join("\n").split("\n\n");
  const sizes = paragraphs.slice(1).map((next, place) => (OPENS_A_BLOCK.test(next) ? 0 : paragraphs[place].length));
  const longest = sizes.indexOf(Math.max(...sizes, 1));
  if (longest < 0) return rows;
  paragraphs.splice(longest, 2, paragraphs[longest] + spaceAfter(paragraphs[longest]) + paragraphs[longest + 1]);
  return paragraphs.join("\n\n").split("\n");
}

/** A source file as one section, with `numbers`: each row's line in the file. They jump where lines are not stored. */
export function joinedCode({ passages }) {
  const [rows, numbers, starts] = [[], [], []];
  // Release 0.2 kept nothing between the passages, so there a gap need not be blank.
  const isWhole = Boolean(passages.at(-1)?.below);
  function add(text, first) {
    const next = (numbers.at(-1) ?? 0) + 1;
    const missing = isWhole && rows.length && first - next <= MOST_BLANK ? blank(first - next) : [];
    [...missing, ...text.split("\n")].forEach((row, place) => {
      rows.push(row);
      numbers.push(first - missing.length + place);
    });
  }
  passages.forEach(({ text, lines, above, below }, place) => {
    const first = lines?.[0] ?? (numbers.at(-1) ?? 0) + 1;
    // A very long line is stored in pieces, which all have the same lines.
    if (lines && String(lines) === String(passages[place - 1]?.lines)) {
      starts.push({ place, row: rows.length - 1, inLine: true });
      const number = numbers.pop();
      add(rows.pop() + inLine(place) + text, number);
    } else {
      if (above) add(above, first - above.split("\n").length);
      add(text, first);
      starts.push({ place, row: rows.length - text.split("\n").length });
    }
    if (below?.trim()) add(below.trimEnd(), (lines?.[1] ?? numbers.at(-1)) + 1);
  });
  return { rows, numbers, starts };
}

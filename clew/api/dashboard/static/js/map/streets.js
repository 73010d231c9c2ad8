// Where the map's blocks stand, and how the arrows run in the streets between them, so that none crosses a label.

const LEAST_HEIGHT = 98;
/** The least width of a block, and the mean area of one. */
const SIZES = { roomy: { width: 174, area: 28_000 }, narrow: { width: 148, area: 18_000 } };
const MOST_HEIGHT = 210;
const BEST_SHAPE = 2.2;
const STREET = { across: 46, between: 30, edge: 16 };
const LANE = 9;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best));
const middle = (block) => block.x + block.width / 2;

/** Those that use others come before those that they use, so most arrows point down. The unconnected come last. */
export function inOrderOfUse(parts, arrows) {
  const isLinked = ({ path }) => arrows.some(({ source, target }) => path === source || path === target);
  const [due, ordered] = [parts.filter(isLinked), []];
  while (due.length) {
    const left = new Set(due.map((part) => part.path));
    const among = arrows.filter(({ source, target }) => left.has(source) && left.has(target));
    const weight = (end, path) => sum(among.filter((arrow) => arrow[end] === path).map((arrow) => arrow.weight));
    const next = least(due, ({ path }) => {
      const [into, out] = [weight("target", path), weight("source", path)];
      return into ? into / (into + out) : 0;
    });
    ordered.push(...due.splice(due.indexOf(next), 1));
  }
  return [...ordered, ...parts.filter((part) => !isLinked(part))];
}

/** Rows of blocks, filled in the parts' order. An area follows its lines as far as the least size for a label allows. */
export function placeBlocks(parts, arrows, width) {
  const inner = width - 2 * STREET.edge;
  const size = inner < 500 ? SIZES.narrow : SIZES.roomy;
  const area = Math.max(parts.length * size.area, inner * LEAST_HEIGHT * Math.min(parts.length / 2, 2));
  const lines = sum(parts.map((part) => part.lines));
  const wanted = parts.map((part) => Math.max((area * part.lines) / lines, size.width * LEAST_HEIGHT));
  const mostInRow = Math.max(1, Math.floor((inner + STREET.between) / (size.width + STREET.between)));
  // The best rows for the first `end` parts, as a paragraph is broken into lines.
  const best = [{ cost: 0, rows: [] }];
  for (let end = 1; end <= parts.length; end++) {
    const choices = Array.from({ length: Math.min(end, mostInRow) }, (_, more) => {
      const [before, row] = [best[end - more - 1], fitRow(wanted.slice(end - more - 1, end), inner, size.width)];
      return { cost: before.cost + row.cost, rows: [...before.rows, row] };
    });
    best.push(least(choices, (choice) => choice.cost));
  }
  let [y, taken] = [0, 0];
  const rows = best.at(-1).rows.map(({ widths, height }, row) => {
    const blocks = widths.map((width) => ({ path: parts[taken++].path, row, y, width, height }));
    y += height + STREET.across;
    return spread(blocks, inner);
  });
  return untangled(rows, arrows, inner);
}

function spread(blocks, inner) {
  const taken = sum(blocks.map((block) => block.width)) + STREET.between * (blocks.length - 1);
  const spare = (inner - taken) / (blocks.length + 1);
  let x = STREET.edge + spare;
  return blocks.map((block, place) => {
    const placed = { ...block, place, x };
    x += block.width + STREET.between + spare;
    return placed;
  });
}

/** Moves blocks within their rows for as long as that shortens the arrows. */
function untangled(rows, arrows, inner) {
  function length(rows) {
    const blocks = new Map(rows.flat().map((block) => [block.path, block]));
    const ends = arrows.map(({ source, target }) => [blocks.get(source), blocks.get(target)]);
    const apart = (one, other) => Math.max(0, one.x - other.x - other.width, other.x - one.x - one.width);
    return sum(ends.map(([from, to]) => apart(from, to) + Math.abs(middle(from) - middle(to)) / 4));
  }
  const moves = rows.flatMap((blocks, row) =>
    blocks.flatMap((block, from) =>
      blocks.map((_, to) => rows.with(row, spread(blocks.toSpliced(from, 1).toSpliced(to, 0, block), inner))),
    ),
  );
  const shortest = least(moves, length);
  return length(shortest) < length(rows) - 1 ? untangled(shortest, arrows, inner) : rows;
}

function fitRow(areas, inner, leastWidth) {
  const room = inner - STREET.between * (areas.length - 1);
  const height = Math.round(clamp(sum(areas) / room, LEAST_HEIGHT, MOST_HEIGHT));
  const beyond = areas.map((area) => Math.max(area / height - leastWidth, 0));
  const scale = Math.min(1.15, (room - leastWidth * areas.length) / (sum(beyond) || 1));
  const widths = beyond.map((more) => Math.round(leastWidth + more * scale));
  const untrue = sum(widths.map((width, place) => Math.log((width * height) / areas[place]) ** 2));
  const misshapen = sum(widths.map((width) => Math.log(width / height / BEST_SHAPE) ** 2));
  return { widths, height, cost: 6 * untrue + 0.4 * misshapen + 3 * (1 - sum(widths) / room) ** 2 + 0.3 };
}

export const heightOf = (rows) => rows.at(-1)[0].y + rows.at(-1)[0].height + STREET.across * 0.7;

/** Each arrow's corners. Those with one target join, and no others share a lane. Street N runs below row N. */
export function routeArrows(rows, arrows, width) {
  const blocks = new Map(rows.flat().map((block) => [block.path, block]));
  const claims = rows.map(() => []);
  const doors = new Map();

  /** The nearest x at which only this target's arrows cross these streets. */
  function freeAt(streets, target, wish, low, high) {
    const others = streets.flatMap((street) => claims[street]).filter((claim) => claim.target !== target);
    const near = others.flatMap(({ x }) => [x - LANE, x + LANE]).filter((x) => x >= low && x <= high);
    const free = [clamp(wish, low, high), ...near].filter((x) => others.every((it) => Math.abs(it.x - x) >= LANE));
    return free.length ? least(free, (x) => Math.abs(x - wish)) : null;
  }

  function claim(streets, target, x) {
    streets.forEach((street) => claims[street].push({ target, x }));
    return x;
  }

  function door(block, street, target, wish) {
    const free = freeAt([street], target, wish, block.x + 22, block.x + block.width - 22);
    return claim([street], target, free ?? middle(block));
  }

  function through(row, target, from, to) {
    const streets = [row - 1, row];
    const walls = [-4, ...rows[row].flatMap(({ x, width }) => [x, x + width]), width + 4];
    const gaps = [...rows[row], null].map((_, place) => [walls[2 * place] + 8, walls[2 * place + 1] - 8]);
    const joined = claims[row].filter((it) => it.target === target && claims[row - 1].some(({ x }) => x === it.x));
    const own = joined.map(({ x }) => x).filter((x) => gaps.some(([low, high]) => x >= low && x <= high));
    const centred = ([low, high]) =>
      clamp(to, Math.min(low + 7, (low + high) / 2), Math.max(high - 7, (low + high) / 2));
    const free = gaps.map((gap) => freeAt(streets, target, centred(gap), ...gap)).filter((x) => x !== null);
    const detour = (x) => Math.abs(from - x) + (own.includes(x) ? -40 : Math.abs(x - to));
    return claim(streets, target, least([...own, ...(free.length ? free : gaps.map(centred))], detour));
  }

  const routes = arrows.map(({ source, target }) => {
    const [from, to] = [blocks.get(source), blocks.get(target)];
    if (from.row === to.row && Math.abs(from.place - to.place) === 1) {
      const [y, isRight] = [from.y + from.height / 2, from.x < to.x];
      const isMutual = arrows.some((other) => other.source === target && other.target === source);
      const at = y + (isMutual ? (isRight ? -LANE : LANE) : 0);
      return {
        start: [from.x + from.width * isRight, at],
        end: [to.x + to.width * !isRight, at],
        runs: [],
      };
    }
    const isUp = to.row < from.row;
    const [first, last] = [from.row - isUp, to.row - (to.row > from.row)];
    const entrance = `${last} ${target}`;
    const passes = [];
    for (let street = first; street !== last; street += isUp ? -1 : 1)
      passes.push(through(street + !isUp, target, passes.at(-1) ?? middle(from), doors.get(entrance) ?? middle(to)));
    if (!doors.has(entrance)) doors.set(entrance, door(to, last, target, passes.at(-1) ?? middle(from)));
    const xs = [...passes, doors.get(entrance)];
    xs.unshift(door(from, first, target, xs[0]));
    return {
      start: [xs[0], from.y + from.height * !isUp],
      end: [xs.at(-1), to.y + to.height * (to.row <= from.row)],
      runs: xs.slice(1).map((x, step) => ({ street: first + (isUp ? -step : step), target, from: xs[step], to: x })),
    };
  });
  const lanes = rows.map((row, street) =>
    lanesOf(
      routes.flatMap((route) => route.runs).filter((run) => run.street === street),
      row[0].y + row[0].height,
      street === rows.length - 1 ? STREET.across * 0.8 : STREET.across,
    ),
  );
  const corners = ({ street, target, from, to }) => [from, to].map((x) => [x, lanes[street].get(target)]);
  return routes.map(({ start, runs, end }) => [
    start,
    ...runs.filter((run) => run.from !== run.to).flatMap(corners),
    end,
  ]);
}

/** The y of each target's arrows along one street. */
function lanesOf(runs, top, height) {
  const turning = runs.filter((run) => run.from !== run.to);
  const spans = [...Map.groupBy(turning, (run) => run.target)].map(([target, own]) => {
    const xs = own.flatMap((run) => [run.from, run.to]);
    return { target, low: Math.min(...xs), high: Math.max(...xs) };
  });
  const ends = [];
  for (const span of spans.sort((one, other) => one.low - other.low)) {
    const free = ends.findIndex((end) => end + 2 * LANE < span.low);
    span.lane = free < 0 ? ends.length : free;
    ends[span.lane] = span.high;
  }
  const step = Math.min(LANE, (height - 26) / Math.max(ends.length - 1, 1));
  return new Map(spans.map(({ target, lane }) => [target, top + height / 2 + (lane - (ends.length - 1) / 2) * step]));
}

// Where nodes go. What is already drawn never moves, so the reader keeps their bearings.

const CELL = { x: 118, y: 62 };
const RING_GAP = 70;
const LINE_GAP = 60;
const COLUMN = 210;
const ROW = 96;
const CLEARANCE = 12;
const BEND = 40;
const BENDS = [1, -1, 2, -2, 3, -3, 4, -4, 6, -6];

/** An ellipse shaped like the canvas. Every other node stands further out, which leaves room for labels. */
export function ring(count, { width, height }) {
  const reach = Math.min(1, 0.55 + count / 40);
  const [rx, ry] = [Math.max(width / 2 - 70, 150) * reach, Math.max(height / 2 - 50, 190) * reach];
  return Array.from({ length: count }, (_, place) => {
    const angle = (2 * Math.PI * place) / count - (count > 2 ? Math.PI / 2 : 0);
    const out = count > 12 && place % 2 ? 0.72 : 1;
    return { x: out * rx * Math.cos(angle), y: out * ry * Math.sin(angle) };
  });
}

/** The free places nearest to `origin`, those that face away from the middle first. */
export function freePlaces(count, origin, taken) {
  const [found, angles, outward] = [[], [], Math.atan2(origin.y, origin.x)];
  const isFree = (place) =>
    [...taken, ...found].every(
      (other) => Math.abs(other.x - place.x) >= CELL.x || Math.abs(other.y - place.y) >= CELL.y,
    );
  const spread = origin.x || origin.y ? 0.55 * Math.PI : Math.PI;
  for (let radius = 2.4 * RING_GAP; found.length < count; radius += RING_GAP) {
    for (let turn = 0; turn <= spread; turn += 20 / radius) {
      for (const angle of [outward + turn, outward - turn]) {
        const place = { x: origin.x + radius * Math.cos(angle), y: origin.y + radius * Math.sin(angle) };
        // Two nodes in line with the origin would share one line and one place for its label.
        const isApart = angles.every((other) => Math.abs(other - angle) * radius >= LINE_GAP);
        if (found.length === count || !isApart || !isFree(place)) continue;
        found.push(place);
        angles.push(angle);
      }
    }
  }
  return found;
}

/** One column for each step of the paths, or one row where the canvas is upright. */
export function layers(paths, { width, height }) {
  const places = new Map();
  paths[0].forEach((_, step) => {
    const ids = [...new Set(paths.map((path) => path[step]))];
    ids.forEach((id, place) => {
      const offset = place - (ids.length - 1) / 2;
      places.set(
        id,
        width >= 600 || width > height
          ? { x: step * COLUMN, y: offset * ROW }
          : { x: offset * CELL.x, y: step * 1.5 * ROW },
      );
    });
  });
  return places;
}

/**
 * How far to bend each of `count` lines between two places, or null where they may run straight. A line through a third
 * node would seem to end there, and would lie on that node's own lines.
 */
export function bends(from, to, count, others) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy);
  const between = others
    .map(({ x, y, radius }) => ({
      along: ((x - from.x) * dx + (y - from.y) * dy) / length ** 2,
      aside: ((y - from.y) * dx - (x - from.x) * dy) / length,
      radius,
    }))
    .filter(({ along }) => along > 0 && along < 1);
  // A quadratic curve gets half as far out as its control point.
  const crossed = (bend) =>
    between.filter(({ along, aside, radius }) => Math.abs(aside - 2 * along * (1 - along) * bend) < radius + CLEARANCE)
      .length;
  if (!crossed(0)) return null;
  const choices = BENDS.map((first) =>
    Array.from({ length: count }, (_, place) => BEND * (first + Math.sign(first) * place)),
  );
  const costs = choices.map((choice) => choice.reduce((sum, bend) => sum + crossed(bend), 0));
  return choices[costs.indexOf(Math.min(...costs))];
}

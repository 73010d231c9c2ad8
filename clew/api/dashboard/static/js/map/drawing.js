// A folder's parts as blocks, which are links, over a layer of arrows.

import { fill, h, svg } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { heightOf, inOrderOfUse, placeBlocks, routeArrows } from "./streets.js";

const POINTED_AT = 6;
/** A lighter arrow is not drawn at full thickness, even if it is the heaviest. */
const HEAVY = 40;
/** In places of the order, which is about two rows. */
const NEAR = 6;
const CORNER = 9;
const LINE_HEIGHT = 16;

/** `block(part)` makes a part's link. Call `arrange` once the element is in the page. */
export function drawing(parts, allArrows, block, signal) {
  const paths = new Set(parts.map((part) => part.path));
  const arrows = allArrows.filter(({ source, target }) => paths.has(source) && paths.has(target));
  const ordered = inOrderOfUse(parts, arrows);
  const main = mainArrows(ordered, arrows);
  const heaviest = Math.max(arrows[0]?.weight ?? 0, HEAVY);
  const links = new Map(ordered.map((part) => [part.path, block(part)]));
  const layer = svg("svg", { class: "arrows", "aria-hidden": "true" });
  const list = h(
    "ul",
    { "aria-label": "Main parts" },
    [...links].map(([path, link]) => {
      const [enter, leave] = [() => pointAt(path), () => pointAt(null)];
      return h("li", { onpointerenter: enter, onpointerleave: leave, onfocusin: enter, onfocusout: leave }, link);
    }),
  );
  const element = h(".blocks", layer, list);
  let rows, width;

  function arrange() {
    if (!element.clientWidth || element.clientWidth === width) return;
    rows = placeBlocks(ordered, main, (width = element.clientWidth));
    element.style.height = `${heightOf(rows)}px`;
    for (const [place, { path, x, y, width, height }] of rows.flat().entries()) {
      const link = links.get(path);
      // The keyboard goes in the order of the eye.
      if (list.children[place] !== link.parentElement) list.children[place].before(link.parentElement);
      Object.assign(link.parentElement.style, { left: `${x}px`, top: `${y}px`, width: `${width}px` });
      link.style.height = `${height}px`;
      const words = link.querySelector(".about");
      link.style.setProperty("--lines", Math.floor((height - words.offsetTop - 6) / LINE_HEIGHT));
    }
    pointAt(null);
  }

  function pointAt(path) {
    const own = (end) => arrows.filter((arrow) => arrow[end] === path).slice(0, POINTED_AT);
    const shown = path === null ? main : [...own("source"), ...own("target")];
    const way = (arrow) => (path === null ? "" : arrow.source === path ? "out" : "in");
    const routes = routeArrows(rows, shown, width);
    const lines = shown.map((arrow, place) => line(routes[place], arrow.weight / heaviest, way(arrow)));
    // A margin under each bundle shows a crossing as a bridge, and so apart from a junction.
    const bundles = [...Map.groupBy(lines, (_, place) => shown[place].target).values()].reverse();
    fill(
      layer,
      bundles.map((own) => [own.map((each) => each.margin), own.map((each) => each.arrow)]),
    );
    for (const [other, link] of links) {
      const joining = shown.filter(
        (arrow) => way(arrow) && other !== path && [arrow.source, arrow.target].includes(other),
      );
      const label = (arrow) => `${way(arrow) === "out" ? "used" : "uses it"} ${number(arrow.weight)}×`;
      link.parentElement.classList.toggle(
        "apart",
        path !== null && other !== path && shown.length > 0 && !joining.length,
      );
      link.parentElement.querySelector(".weights")?.remove();
      const labels = joining.map((arrow) => h("span", { "data-way": way(arrow) }, label(arrow)));
      if (labels.length) link.after(h(".weights", { "aria-hidden": true }, labels));
    }
  }

  // A frame later, since the new height would be a resize within a resize.
  const observer = new ResizeObserver(() => requestAnimationFrame(arrange));
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return { element, arrange, arrows: { drawn: main.length, all: arrows.length } };
}

/** What each part uses most; then the heaviest user of each part that has none yet, while the map stays sparse. */
function mainArrows(parts, allArrows) {
  const place = (path) => parts.findIndex((part) => part.path === path);
  // One that runs against the flow crosses many others, so it must be heavy to be worth it.
  const arrows = allArrows.filter(
    ({ source, target, weight }) => place(source) < place(target) || weight > allArrows[0].weight / 3,
  );
  const heaviest = (end) => parts.map(({ path }) => arrows.find((arrow) => arrow[end] === path)).filter(Boolean);
  const chosen = heaviest("source");
  const unused = heaviest("target").filter(({ target }) => !chosen.some((arrow) => arrow.target === target));
  const more = arrows.filter((arrow) => unused.includes(arrow)).slice(0, Math.ceil(parts.length / 4));
  const main = arrows.filter((arrow) => chosen.includes(arrow) || more.includes(arrow));
  const bundle = (target) => main.reduce((sum, arrow) => sum + (arrow.target === target ? arrow.weight : 0), 0);
  // So must a long one be, with those that it joins.
  return main.filter(
    ({ source, target }) => place(target) - place(source) <= NEAR || bundle(target) > main[0].weight / 2,
  );
}

function line(points, share, way) {
  const thickness = 1.25 + 3.25 * Math.sqrt(share);
  const towards = ([x, y], [toX, toY], length) => {
    const part = Math.min(length / (Math.hypot(toX - x, toY - y) || 1), 0.5);
    return [x + (toX - x) * part, y + (toY - y) * part];
  };
  const [before, tip] = points.slice(-2);
  const [dx, dy] = [Math.sign(tip[0] - before[0]), Math.sign(tip[1] - before[1])];
  const [length, half] = [6 + thickness, 3 + thickness * 0.7];
  const [x, y] = [tip[0] - dx * length, tip[1] - dy * length];
  const bends = points
    .slice(1, -1)
    .map((at, place) => `L${towards(at, points[place], CORNER)}Q${at} ${towards(at, points[place + 2], CORNER)}`);
  const d = `M${points[0]}${bends.join("")}L${x},${y}`;
  const arrow = fill(
    svg("g", { "data-way": way }),
    svg("path", { d, "stroke-width": thickness }),
    svg("polygon", { points: `${tip} ${x + dy * half},${y + dx * half} ${x - dy * half},${y - dx * half}` }),
  );
  return { arrow, margin: svg("path", { d, class: "margin", "stroke-width": thickness + 5 }) };
}

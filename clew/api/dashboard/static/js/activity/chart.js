// A column chart in plain elements, so that it follows the theme and the page's width.

import { h } from "../lib/dom.js";
import { dot } from "../graph/entity.js";

const TICKS = 4;

/** A series is `{ label, value(period), colour }`. Later ones are drawn over earlier ones. */
export function chart({ title, periods, nameOf, series, format }) {
  const top = ceiling(Math.max(...periods.flatMap((period) => series.map(({ value }) => value(period) ?? 0))));
  const summary = (period) =>
    `${nameOf(period)}: ${series.map(({ label, value }) => `${label} ${format(value(period))}`).join(", ")}`;
  const column = (period) =>
    h(
      "li",
      { title: summary(period), "aria-label": summary(period) },
      series.map(({ value, colour }) =>
        h("i", { "--share": `${(100 * (value(period) ?? 0)) / top}%`, "--colour": `var(--series-${colour})` }),
      ),
    );
  const every = Math.ceil(periods.length / TICKS);
  const isNamed = (place) => (periods.length - 1 - place) % every === 0;
  return h(
    "figure.chart.surface",
    { "aria-label": title },
    h(
      "figcaption.row",
      h("h2", title),
      series.length > 1 &&
        h(
          "ul.legend.end",
          series.map(({ label, colour }) => h("li", dot(colour), label)),
        ),
    ),
    h(
      ".y-axis",
      { "aria-hidden": true },
      [top, top / 2, 0].map((value) => h("span", format(value))),
    ),
    h("ol.columns", periods.map(column)),
    h(
      ".x-axis",
      { "aria-hidden": true },
      periods.map((period, place) => h("span", isNamed(place) && nameOf(period))),
    ),
  );
}

/** A round number whose half is whole. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 2, 3, 4, 6, 8, 10]
    .map((step) => step * unit)
    .find((round) => round >= Math.max(value, 2) && round % 2 === 0);
}

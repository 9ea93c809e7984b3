// How much memory the program needs: the working set through time, and misses by memory size.
import { Chart } from "./chart.js";
import { addSection, element, notesOf, rowsOf, swatch } from "./dom.js";
import {
  formatBytes,
  formatCompact,
  formatCount,
  formatShare,
  formatTime,
  roundTicks,
} from "./format.js";
/** @import { Line } from "./chart.js" */
/** @import { Report, Row } from "./types" */

/** @param {Row[]} rows @param {string} column */
const columnOf = (rows, column) => rows.map((row) => Number(row[column]));

/** @param {number[]} values */
const highest = (values) => values.reduce((a, b) => Math.max(a, b), 1);

/** @param {Row[]} windows @param {number} pageSize @param {boolean} hasClock */
function workingSetChart(windows, pageSize, hasClock) {
  const [starts, ends, touched, resident] = [
    "start_ns",
    "end_ns",
    "touched_pages",
    "resident_pages",
  ].map((column) => columnOf(windows, column));
  const moment = hasClock ? formatTime : formatCompact;
  const end = Math.max(highest(ends), starts[0] + 1),
    most = highest([...touched, ...resident]);
  const step = 2 ** Math.max(Math.ceil(Math.log2(most / 5)), 0);
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, i) => i * step);
  /** @param {number} pages */
  const size = (pages) => formatBytes(pages * pageSize);
  const chart = new Chart(
    {
      low: starts[0],
      high: end,
      ticks: roundTicks(starts[0], end, 7),
      label: (time) => moment(time),
    },
    { low: 0, high: most, ticks, label: size },
  );
  /** @param {number[]} pages @returns {Line} */
  const steps = (pages) =>
    pages.flatMap(
      (y, i) =>
        /** @type {Line} */ ([
          [starts[i], y],
          [ends[i], y],
        ]),
    );
  chart.addArea(steps(resident), "out");
  chart.addArea(steps(touched), "fault");
  chart.addHover(
    starts.map((start, i) => (start + ends[i]) / 2),
    (i) => [
      ["window", `${moment(starts[i])} to ${moment(ends[i])}`],
      ["touched", size(touched[i])],
      ["resident", size(resident[i])],
    ],
  );
  return chart.svg;
}

/** @param {Report} report @param {number} pageSize @param {boolean} hasClock */
export function addWorkingSet(report, pageSize, hasClock) {
  const section = addSection("working-set", "Working set", "half");
  const windows = rowsOf(report, "working-set");
  const legend = [
    element("span", "", swatch("fault"), "touched"),
    element("span", "", swatch("out"), "resident"),
  ];
  if (windows.length)
    section.append(
      element("div", "tools", ...legend),
      workingSetChart(windows, pageSize, hasClock),
    );
  section.append(...notesOf(report));
}

/** The logarithms of round numbers. @param {number} low @param {number} high */
function decadeTicks(low, high) {
  const factors = high - low > 2.5 ? [1] : [1, 2, 5];
  return roundTicks(low - 1, high, Infinity)
    .flatMap((power) => factors.map((factor) => power + Math.log10(factor)))
    .filter((tick) => tick >= Math.max(low, 0) && tick <= high);
}

/** @param {Row[]} points @param {number} pageSize */
function missCurveChart(points, pageSize) {
  const sizes = columnOf(points, "memory_pages").map((pages) => pages * pageSize);
  const doublings = sizes.map(Math.log2),
    misses = columnOf(points, "misses");
  // Knees are falls by a factor, so both scales are logarithmic.
  const decades = misses.map((count) => Math.log10(Math.max(count, 1)));
  const low = doublings[0],
    high = highest(doublings) + 1;
  const fewest = decades[decades.length - 1] - 0.2,
    most = highest(decades) + 0.1;
  const chart = new Chart(
    { low, high, ticks: roundTicks(low, high, 8), label: (power) => formatBytes(2 ** power) },
    {
      low: fewest,
      high: most,
      ticks: decadeTicks(fewest, most),
      label: (power) => formatCompact(10 ** power),
    },
  );
  chart.addArea(
    [...doublings, high].map((x, i) => [x, decades[Math.min(i, decades.length - 1)]]),
    "fault",
  );
  points.forEach(
    ({ landmark }, i) =>
      landmark && chart.addLandmark(doublings[i], decades[i], formatBytes(sizes[i])),
  );
  chart.addHover(doublings, (i) => [
    ["memory", formatBytes(sizes[i])],
    ["misses", `${formatCount(misses[i])} (${formatShare(Number(points[i].miss_ratio))})`],
    ["here", String(points[i].landmark ?? "")],
  ]);
  return chart.svg;
}

/** @param {Report} report @param {number} pageSize */
export function addMissCurve(report, pageSize) {
  const section = addSection("curve", "Miss curve", "half");
  const points = rowsOf(report, "curve");
  const legend = element("span", "", swatch("fault"), "LRU misses at each memory size");
  if (points.length)
    section.append(element("div", "tools", legend), missCurveChart(points, pageSize));
  section.append(...notesOf(report));
}

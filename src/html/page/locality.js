// Distance in pages against distance in records. A dot's area is its share of the column.
import { Chart } from "./chart.js";
import { addSection, addTooltip, note, notesOf, rowsOf, shape } from "./dom.js";
import { formatCount, formatShare } from "./format.js";
/** @import { Report, Row } from "./types" */

/** The signed power of two of a row's distances: 0 for none, 1 for one page up. @param {Row} row */
function bucketOf({ min_page_distance: low, max_page_distance: high }) {
  const nearer = Number(Number(low) > 0 ? low : high);
  return nearer && Math.sign(nearer) * (Math.floor(Math.log2(Math.abs(nearer))) + 1);
}

/** @param {Row} row */
function pagesApart({ same_region: isNear, min_page_distance: low, max_page_distance: high }) {
  if (!isNear) return "another region";
  if (low === null || high === null) return `${low ?? high} or further`;
  return low === high ? String(low) : `${low} to ${high}`;
}

/** @param {Row[]} rows */
function localityChart(rows) {
  const reach = Math.max(...rows.map((row) => Math.abs(bucketOf(row))), 3);
  const elsewhere = -reach - 3;
  const buckets = [
    0,
    ...[3, 7, 11].filter((bucket) => bucket <= reach).flatMap((bucket) => [bucket, -bucket]),
  ];
  const lags = [...new Set(rows.map((row) => Math.log2(Number(row.record_distance))))];
  /** @param {number} bucket */
  const label = (bucket) =>
    bucket === elsewhere
      ? "other"
      : bucket
        ? `${bucket > 0 ? "+" : "−"}${formatCount(2 ** (Math.abs(bucket) - 1))}`
        : "0";
  const chart = new Chart(
    {
      low: -0.5,
      high: Math.max(...lags) + 0.5,
      ticks: lags,
      label: (lag) => formatCount(2 ** lag),
    },
    { low: elsewhere - 1.5, high: reach + 1, ticks: [elsewhere, ...buckets], label },
  );
  for (const row of rows) {
    const share = Number(row.share);
    const dot = shape("circle", {
      cx: chart.x(Math.log2(Number(row.record_distance))),
      cy: chart.y(row.same_region ? bucketOf(row) : elsewhere),
      r: Math.max(Math.sqrt(share) * 13, 0.8),
      fill: row.same_region ? "var(--fault)" : "var(--out)",
      opacity: 0.7,
    });
    addTooltip(dot, () => [
      ["records apart", formatCount(Number(row.record_distance))],
      ["pages apart", pagesApart(row)],
      ["pairs", `${formatCount(Number(row.count))} (${formatShare(share)})`],
    ]);
    chart.svg.append(dot);
  }
  return chart.svg;
}

/** @param {Report} report */
export function addLocality(report) {
  const section = addSection("locality", "Locality", "half");
  const rows = rowsOf(report, "locality");
  if (rows.length)
    section.append(
      note(
        "Pages apart (up) against page-ins apart (across). A dot's area is its share of the column.",
      ),
      localityChart(rows),
    );
  section.append(...notesOf(report));
}

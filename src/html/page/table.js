// A report's rows as a table that sorts by any column.
import { button, element } from "./dom.js";
import { formatCount, formatShare, formatTime } from "./format.js";
/** @import { Cell, Row } from "./types" */

const NAME_COLUMNS = ["region", "function", "caller", "file", "command"];

/** One line, of which a path keeps its end. @param {string} name @param {boolean} mayBePath */
function nameCell(name, mayBePath) {
  const cell = element("td", "name", element("bdi", "", name));
  if (mayBePath && name.startsWith("/")) cell.dir = "rtl";
  cell.title = name;
  return cell;
}

/** @param {string} column @param {Cell} value */
export function tableCell(column, value) {
  if (value === null) return element("td", "number", "–");
  if (NAME_COLUMNS.includes(column)) return nameCell(String(value), column !== "command");
  if (typeof value !== "number") return element("td", "", String(value));
  if (column.endsWith("share")) {
    const cell = element("td", "number share", formatShare(value));
    cell.style.setProperty("--share", formatShare(value));
    return cell;
  }
  const format = column.endsWith("_ns")
    ? formatTime
    : column.endsWith("pid")
      ? String
      : formatCount;
  return element("td", "number", format(value));
}

/** @param {string} column */
export const columnTitle = (column) =>
  column
    .replace(/_ns$/, "")
    .replace("page_ins", "page-ins")
    .replace("distinct_", "")
    .replaceAll("_", " ");

/** @param {Cell} a @param {Cell} b */
const compareCells = (a, b) =>
  typeof a === "string" && typeof b === "string"
    ? a.localeCompare(b)
    : Number(a ?? -1) - Number(b ?? -1);

/** Shows those of `wanted` that have anything in them. @param {Row[]} rows @param {string[]} wanted */
export function sortableTable(rows, wanted) {
  const columns = wanted.filter((column) => rows.some((row) => row[column]));
  const lines = rows.map((row) => ({
    row,
    line: element("tr", "", ...columns.map((column) => tableCell(column, row[column]))),
  }));
  const body = element("tbody", "", ...lines.map(({ line }) => line));
  const headings = columns.map((column) => {
    const isText = rows.some((row) => typeof row[column] === "string");
    const heading = element("th", isText ? "" : "number");
    heading.append(
      button([columnTitle(column)], () => {
        const rises = heading.ariaSort ? heading.ariaSort === "descending" : isText;
        for (const other of headings) other.ariaSort = null;
        heading.ariaSort = rises ? "ascending" : "descending";
        lines.sort((a, b) => compareCells(a.row[column], b.row[column]) * (rises ? 1 : -1));
        body.replaceChildren(...lines.map(({ line }) => line));
      }),
    );
    return heading;
  });
  return element(
    "div",
    "scroller",
    element("table", "", element("thead", "", element("tr", "", ...headings)), body),
  );
}

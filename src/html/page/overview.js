// The top of the page: what was traced, the main counts, and what to do about them.
import { addSection, element, factElements, find, note, notesOf, rowsOf } from "./dom.js";
import { formatBytes, formatCount, formatTime } from "./format.js";
/** @import { Facts } from "./dom.js" */
/** @import { Report, Reports, Row } from "./types" */

/** @param {Reports} reports */
export const traceOf = (reports) => /** @type {Row} */ (reports.heading.trace);

/** @param {Row} summary @param {number} pageSize @returns {Facts} */
function mainCounts(summary, pageSize) {
  /** @param {string} column */
  const ifAny = (column, format = formatCount) =>
    summary[column] ? format(Number(summary[column])) : "";
  return [
    ["page-ins", formatCount(Number(summary.page_ins))],
    ["distinct pages", formatCount(Number(summary.distinct_pages))],
    ["memory touched", formatBytes(Number(summary.distinct_pages) * pageSize)],
    ["major faults", ifAny("major")],
    ["waited for disk", ifAny("waited_ns", formatTime)],
    ["read ahead", ifAny("async_ins")],
    ["copied", ifAny("tran")],
    ["retaken", ifAny("retaken")],
    ["page-outs", ifAny("page_outs")],
  ];
}

/** @param {Reports} reports */
export function addOverview(reports) {
  const trace = traceOf(reports);
  const title = String(trace.command || trace.path);
  const counts = mainCounts(/** @type {Row} */ (reports.summary.summary), Number(trace.page_size));
  const notes = notesOf(reports.heading);
  for (const line of notes)
    line.classList.toggle("warning", /^This trace is incomplete/.test(line.textContent));
  const tiles = element(
    "dl",
    "tiles",
    ...factElements(counts).map((pair) => element("div", "", ...pair)),
  );
  const section = element("section", "", element("h1", "", title.slice(0, 300)), ...notes, tiles);
  section.id = "summary";
  document.title = `${title} - ptrace`;
  find("main").append(section);
}

/** @param {Report} report */
export function addAdvice(report) {
  const findings = rowsOf(report, "advice").map((finding) =>
    element(
      "article",
      "",
      element("h3", "", String(finding.title)),
      note(String(finding.evidence)),
      element("p", "", `Gain: ${finding.gain}`),
      element("pre", "", String(finding.action)),
    ),
  );
  const none = note("Nothing in this trace is worth changing.");
  addSection("advice", "Advice").append(
    ...(findings.length ? findings : [none]),
    ...notesOf(report),
  );
}

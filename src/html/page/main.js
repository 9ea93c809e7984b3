// Reads the data that html.c put in the page, and lays out the sections.
import { addSection, find, note, rowsOf } from "./dom.js";
import { fillFileMaps } from "./filemaps.js";
import { fillFlames } from "./flame.js";
import { addLocality } from "./locality.js";
import { addMissCurve, addWorkingSet } from "./memory.js";
import { addAdvice, addOverview, traceOf } from "./overview.js";
import { sortableTable } from "./table.js";
import { fillTimeline } from "./timeline.js";
import { addCallTree } from "./tree.js";
/** @import { Drawings, Reports } from "./types" */

const COUNTS = ["page_ins", "distinct_pages", "share", "major", "waited_ns"];
/** @type {Reports} */
const reports = JSON.parse(find("#reports").textContent);

/** @returns {Promise<Drawings>} */
function unpackDrawings() {
  const text = atob(find("#drawings").textContent);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

/** @param {string} name @param {string} title @param {string[]} columns */
function addTable(name, title, columns, className = "") {
  const rows = rowsOf(reports[name], name);
  const notes = (reports[name].notes ?? []).map((text) =>
    note(text.replace("; --all", `; ptrace report ${name} --all`)),
  );
  if (rows.length)
    addSection(name, title, className).append(sortableTable(rows, columns), ...notes);
}

const trace = traceOf(reports);
const pageBytes = Number(trace.page_size);
addOverview(reports);
if (trace.level !== "imported") addAdvice(reports.advice);
const timelineSection = addSection("timeline", "Timeline");
const flameSection = addSection("flame", "Flame graph");
addCallTree(reports.tree);
addTable("regions", "Regions", ["region", "space", ...COUNTS], "half");
addTable("functions", "Functions", ["function", "calls", "run_ns", "samples", ...COUNTS], "half");
addWorkingSet(reports["working-set"], pageBytes, Boolean(reports.clock.exists));
addMissCurve(reports.curve, pageBytes);
addLocality(reports.locality);
addTable("causes", "Causes", ["cause", ...COUNTS], "half");
const mapSection = addSection("maps", "File maps");
addTable("files", "Files", [
  "file",
  "touched_pages",
  "mapped_pages",
  "touched_share",
  "read_pages",
  "unused_pages",
  "major",
  "waited_ns",
  "residency",
]);
addTable("processes", "Processes", ["pid", "parent_pid", "command", ...COUNTS, "elapsed_ns"]);

try {
  const drawings = await unpackDrawings();
  fillTimeline(timelineSection, drawings.timeline);
  fillFlames(flameSection, drawings.flames);
  fillFileMaps(mapSection, drawings.files, pageBytes);
  document.body.dataset.ready = "true";
} catch (error) {
  timelineSection.append(note(`This browser cannot show the drawings: ${error}`));
  throw error;
}

// Each file as a strip, with the pages that were touched and those read in vain.
import { addTooltip, colourOf, element, keepDrawn, removeSection, swatch } from "./dom.js";
import { baseName, formatBytes, formatCount, formatShare } from "./format.js";
/** @import { FileMap } from "./types" */

const STRIP_HEIGHT = 16;

/** @param {number[]} counts */
const sumOf = (counts) => counts.reduce((sum, count) => sum + count, 0);

/** Each bin is a pixel wide, and filled from below by its shares. @param {HTMLCanvasElement} canvas @param {FileMap} file */
function drawStrip(canvas, file) {
  canvas.width = file.touched.length;
  canvas.height = STRIP_HEIGHT;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @param {string} colour @param {number[]} counts */
  const fill = (colour, counts) => {
    context.fillStyle = colourOf(colour);
    counts.forEach((pages, bin) =>
      context.fillRect(bin, STRIP_HEIGHT, 1, -Math.ceil((pages / file.pagesPerBin) * STRIP_HEIGHT)),
    );
  };
  if (file.unused)
    fill(
      "readahead",
      file.unused.map((pages, bin) => pages + file.touched[bin]),
    );
  fill("fault", file.touched);
}

/** @param {FileMap} file @param {number} pageSize */
function fileMapRow(file, pageSize) {
  const name = element("span", "name", baseName(file.name));
  const canvas = element("canvas", "");
  name.title = file.name;
  keepDrawn(() => drawStrip(canvas, file));
  addTooltip(canvas, (x, _, box) => {
    const bin = Math.max(
      Math.min(Math.floor((x / box.width) * file.touched.length), file.touched.length - 1),
      0,
    );
    return [
      ["file", file.name],
      ["offset", `0x${(bin * file.pagesPerBin * pageSize).toString(16)}`],
      ["touched", `${formatCount(file.touched[bin])} of ${formatCount(file.pagesPerBin)}`],
      ["wasted", file.unused ? formatCount(file.unused[bin]) : "unknown"],
    ];
  });
  const wasted = sumOf(file.unused ?? []) * pageSize;
  const figures = `${formatShare(sumOf(file.touched) / file.pages)} of ${formatBytes(file.pages * pageSize)}`;
  return [
    name,
    canvas,
    element("span", "note", figures + (wasted ? `, ${formatBytes(wasted)} wasted` : "")),
  ];
}

/** @param {HTMLElement} section @param {FileMap[]} files @param {number} pageSize */
export function fillFileMaps(section, files, pageSize) {
  if (!files.length) return removeSection(section);
  const wasted = files.some((file) => file.unused)
    ? [swatch("readahead"), "wasted: read from disk and never touched"]
    : [
        "Wasted pages are unknown: they need --level touches, and files whose residency can be seen.",
      ];
  section.append(
    element(
      "div",
      "tools",
      element("span", "", swatch("fault"), "touched"),
      element("span", "", ...wasted),
    ),
    element(
      "div",
      "scroller",
      element("div", "maps", ...files.flatMap((file) => fileMapRow(file, pageSize))),
    ),
  );
}

// The call tree as a table to prune and hoist, as `ptrace report tree` does.
import { addSection, button, element, note, notesOf, rowsOf } from "./dom.js";
import { columnTitle, tableCell } from "./table.js";
/** @import { Report, Row } from "./types" */

const TREE_COLUMNS = ["calls"].concat(
  ["real_ns", "run_ns", "samples", "page_ins", "major"].flatMap((c) => [`inclusive_${c}`, c]),
);
const DEEPEST_INDENT = 40;

/** @param {string} label @param {string} type @param {string} value @param {() => void} changed */
function treeControl(label, type, value, changed) {
  const input = element("input", type);
  Object.assign(input, { type, value, min: "0", step: "any" });
  input.addEventListener("input", changed);
  return { input, label: element("label", "", `${label} `, input) };
}

class CallTree {
  /** @param {Row[]} rows parents first, each followed by its descendants */
  constructor(rows) {
    this.rows = rows;
    /** @type {Row | undefined} */
    this.root = undefined;
    const draw = () => this.draw();
    this.ofTotal = treeControl("% of root", "number", "0.5", draw);
    this.ofCaller = treeControl("% of caller", "number", "0", draw);
    this.depth = treeControl("Depth", "number", "", draw);
    this.match = treeControl("Name", "search", "", draw);
    this.reset = button(["Whole tree"], () => this.hoist(undefined));
    this.choices = TREE_COLUMNS.filter((column) => rows.some((row) => row[column])).map(
      (column) => {
        const choice = treeControl(columnTitle(column), "checkbox", column, draw);
        choice.input.checked = /^(calls|inclusive_)/.test(column);
        return choice;
      },
    );
    this.table = element("table", "");
  }

  /** @param {Row | undefined} root */
  hoist(root) {
    this.root = root;
    this.draw();
  }

  underRoot() {
    if (!this.root) return this.rows;
    const rows = this.rows.slice(this.rows.indexOf(this.root));
    const end = rows.findIndex((row, i) => i && Number(row.depth) <= Number(rows[0].depth));
    return end < 0 ? rows : rows.slice(0, end);
  }

  /** The matches, and the paths to them. @param {Row[]} rows */
  matching(rows) {
    const sought = this.match.input.value.toLowerCase();
    const kept = new Set();
    for (const row of [...rows].reverse())
      if (kept.has(row.id) || String(row.function).toLowerCase().includes(sought))
        kept.add(row.id).add(row.parent);
    return rows.filter((row) => kept.has(row.id));
  }

  /** @param {Row} row */
  shareOfRoot(row) {
    return Number(row.inclusive_share) / (Number(this.root?.inclusive_share) || 1);
  }

  /** @param {Row} row */
  levelOf(row) {
    return Number(row.depth) - Number(this.root?.depth ?? 1);
  }

  pruned() {
    const shown = new Set();
    return this.matching(this.underRoot()).filter(
      (row) =>
        (!this.levelOf(row) || shown.has(row.parent)) &&
        (row === this.root ||
          (this.levelOf(row) < (Number(this.depth.input.value) || Infinity) &&
            // A name that is sought is shown, however light it is.
            (this.match.input.value ||
              this.shareOfRoot(row) * 100 >= Number(this.ofTotal.input.value)) &&
            Number(row.caller_share) * 100 >= Number(this.ofCaller.input.value))) &&
        shown.add(row.id),
    );
  }

  /** @param {Row} row @param {string[]} columns */
  line(row, columns) {
    const name = element(
      "td",
      "name",
      button([String(row.function)], () => this.hoist(row)),
    );
    name.style.paddingLeft = `${0.5 + Math.min(this.levelOf(row), DEEPEST_INDENT)}em`;
    const values = { ...row, root_share: this.shareOfRoot(row) };
    const cells = columns.map((column) => tableCell(column, /** @type {Row} */ (values)[column]));
    return element("tr", "", name, ...cells);
  }

  draw() {
    const columns = [
      ...(this.root ? ["root_share"] : []),
      "inclusive_share",
      "caller_share",
      ...this.choices.filter(({ input }) => input.checked).map(({ input }) => input.value),
    ];
    const titles = columns.map((column) => element("th", "number", columnTitle(column)));
    this.table.replaceChildren(
      element("thead", "", element("tr", "", element("th", "", "function"), ...titles)),
      element("tbody", "", ...this.pruned().map((row) => this.line(row, columns))),
    );
    this.reset.disabled = !this.root;
  }
}

/** @param {Report} report */
export function addCallTree(report) {
  const rows = rowsOf(report, "tree");
  if (!rows.length) return;
  const tree = new CallTree(rows);
  const limits = [tree.ofTotal, tree.ofCaller, tree.depth, tree.match];
  addSection("tree", "Call tree").append(
    element("div", "tools", ...limits.map(({ label }) => label), tree.reset),
    element("div", "tools", ...tree.choices.map(({ label }) => label)),
    element("div", "scroller", tree.table),
    note("Click a function to hoist it to the root."),
    ...notesOf({
      notes: report.notes?.map((text) => text.replace("; --all", "; ptrace report tree --all")),
    }),
  );
  tree.draw();
}

// Stacks as a flame graph, callers above the functions that they call.
import {
  addTooltip,
  button,
  element,
  fitted,
  freshContext,
  keepDrawn,
  note,
  removeSection,
} from "./dom.js";
import { formatCount, formatShare } from "./format.js";
/** @import { Facts } from "./dom.js" */
/** @import { Flame } from "./types" */

/** @type {Record<string, string>} */
const EVENT_NOUNS = { in: "page-ins", sample: "samples", enter: "calls", sleep: "sleeps" };
const ROW_HEIGHT = 18;
const DEEPEST_ROW = 400; // a browser limits a canvas's height

/** Gives each node its depth and its start within the root, the largest child first. @param {Flame} flame */
function layOut(flame) {
  const nodes = flame.nodes.map((node) => ({ ...node, depth: 0, start: 0, filled: 0 }));
  for (const node of nodes.slice(1).sort((a, b) => a.parent - b.parent || b.total - a.total)) {
    const parent = nodes[node.parent];
    node.depth = parent.depth + 1;
    node.start = parent.start + parent.filled;
    parent.filled += node.total;
  }
  return nodes;
}

/** @typedef {ReturnType<typeof layOut>[number]} FlameNode */

class FlameGraph {
  /** @param {Flame} flame */
  constructor(flame) {
    this.flame = flame;
    this.nodes = layOut(flame);
    this.focus = this.nodes[0];
    this.canvas = element("canvas", "");
    this.matches = element("output", "note");
    this.search = element("input", "last");
    this.search.type = "search";
    this.search.placeholder = this.search.ariaLabel = "Find a function";
    this.search.addEventListener("input", () => this.draw());
    this.reset = button(["Reset zoom"], () => this.zoom(this.nodes[0]));
    this.canvas.addEventListener("click", (event) =>
      this.zoom(this.nodeAt(event.offsetX, event.offsetY)),
    );
    addTooltip(this.canvas, (x, y) => this.describe(this.nodeAt(x, y)));
  }

  /** @param {Flame} flame */
  switchTo(flame) {
    this.flame = flame;
    this.nodes = layOut(flame);
    this.zoom(this.nodes[0]);
  }

  /** @param {FlameNode | undefined} node */
  zoom(node) {
    this.focus = node ?? this.focus;
    this.draw();
  }

  /** @param {number} x @param {number} y */
  nodeAt(x, y) {
    const at = this.focus.start + (x / this.canvas.clientWidth) * this.focus.total;
    const depth = Math.floor(y / ROW_HEIGHT);
    return this.nodes.find(
      (node) => node.depth === depth && at >= node.start && at < node.start + node.total,
    );
  }

  /** @param {FlameNode | undefined} node @returns {Facts | undefined} */
  describe(node) {
    if (!node) return;
    const share = formatShare(node.total / this.nodes[0].total);
    return [
      ["name", node.name],
      [EVENT_NOUNS[this.flame.event], `${formatCount(node.total)} (${share})`],
    ];
  }

  /** @param {FlameNode} node */
  isMatch(node) {
    const sought = this.search.value.toLowerCase();
    return sought !== "" && node.name.toLowerCase().includes(sought);
  }

  /** Counts recursion once. */
  matchedShare() {
    const covered = this.nodes.map(() => false);
    let total = 0;
    this.nodes.forEach((node, i) => {
      if (this.isMatch(node) && !covered[node.parent]) total += node.total;
      covered[i] = covered[node.parent] || this.isMatch(node);
    });
    return total / this.nodes[0].total;
  }

  /** @param {FlameNode} node */
  colour(node) {
    const hash = [...node.name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 0);
    if (this.isMatch(node)) return "hsl(290 75% 76%)";
    if (node.depth < 2) return "hsl(220 15% 82%)";
    return node.runtime ? `hsl(${200 + (hash % 20)} 60% 80%)` : `hsl(${18 + (hash % 28)} 92% 72%)`;
  }

  draw() {
    const { focus } = this;
    const width = this.canvas.clientWidth;
    /** @param {number} at */
    const pixel = (at) => Math.min(Math.max(((at - focus.start) / focus.total) * width, 0), width);
    const boxes = this.nodes
      .map((node) => ({ node, left: pixel(node.start), right: pixel(node.start + node.total) }))
      .filter(({ node, left, right }) => right - left >= 0.5 && node.depth < DEEPEST_ROW);
    const rows = boxes.reduce((most, { node }) => Math.max(most, node.depth + 1), 1);
    const context = freshContext(this.canvas, rows * ROW_HEIGHT);
    for (const { node, left, right } of boxes) {
      const top = node.depth * ROW_HEIGHT;
      context.globalAlpha = node.depth < focus.depth ? 0.5 : 1;
      context.fillStyle = this.colour(node);
      context.fillRect(left, top, Math.max(right - left - 1, 0.5), ROW_HEIGHT - 1);
      context.fillStyle = "#1c2230";
      context.fillText(fitted(node.name, right - left - 6), left + 3, top + ROW_HEIGHT / 2);
    }
    this.matches.value = this.search.value && `${formatShare(this.matchedShare())} match`;
    this.reset.disabled = focus === this.nodes[0];
  }
}

/** @param {HTMLElement} section @param {Flame[]} flames */
export function fillFlames(section, flames) {
  if (!flames.length) return removeSection(section);
  const graph = new FlameGraph(flames[0]);
  const choices = flames.map((flame) => {
    const choice = button([EVENT_NOUNS[flame.event]], () => {
      for (const other of choices) other.ariaPressed = String(other === choice);
      graph.switchTo(flame);
    });
    choice.ariaPressed = String(flame === flames[0]);
    return choice;
  });
  const threshold = Math.max(...flames.map((flame) => flame.threshold));
  section.append(
    element("div", "tools", ...choices, graph.search, graph.matches, graph.reset),
    element("div", "scroller", graph.canvas),
    note(
      "Click to zoom. Blue is libc or a language runtime. Whole stacks need ptrace run --stacks full." +
        (threshold
          ? ` Frames with a count of ${formatCount(threshold)} or less are left out.`
          : ""),
    ),
  );
  keepDrawn(() => graph.draw());
}

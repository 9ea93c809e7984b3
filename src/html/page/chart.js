// A line chart with axes, in SVG.
import { addTooltip, shape } from "./dom.js";
import { rescale } from "./viewport.js";
/** @import { Facts } from "./dom.js" */

/** @typedef {{ low: number, high: number, ticks: number[], label: (value: number) => string }} Axis */
/** @typedef {[number, number][]} Line */

const CHART = { width: 620, height: 250, left: 58, right: 596, top: 20, bottom: 226 };

export class Chart {
  /** @param {Axis} across @param {Axis} up */
  constructor(across, up) {
    this.across = across;
    this.up = up;
    this.lastLabel = { x: -Infinity, y: 0 };
    this.svg = shape("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img" });
    for (const tick of up.ticks)
      this.svg.append(
        shape("path", { class: "grid", d: `M${CHART.left},${this.y(tick)}H${CHART.right}` }),
        shape(
          "text",
          { x: CHART.left - 6, y: this.y(tick) + 4, "text-anchor": "end" },
          up.label(tick),
        ),
      );
    for (const tick of across.ticks)
      this.svg.append(
        shape("path", { class: "grid", d: `M${this.x(tick)},${CHART.bottom}v5` }),
        shape(
          "text",
          { x: this.x(tick), y: CHART.bottom + 18, "text-anchor": "middle" },
          across.label(tick),
        ),
      );
  }

  /** @param {number} value */
  x(value) {
    return rescale(value, this.across.low, this.across.high, CHART.left, CHART.right);
  }

  /** @param {number} value */
  y(value) {
    return rescale(value, this.up.low, this.up.high, CHART.bottom, CHART.top);
  }

  /** @param {Line} line @param {string} colour */
  addArea(line, colour) {
    const points = line.map(([x, y]) => `${this.x(x)},${this.y(y)}`).join(" ");
    const floor = `${this.x(line[line.length - 1][0])},${CHART.bottom} ${this.x(line[0][0])},${CHART.bottom}`;
    this.svg.append(
      shape("polygon", { points: `${points} ${floor}`, fill: `var(--${colour})`, opacity: 0.15 }),
      shape("polyline", { points, fill: "none", stroke: `var(--${colour})`, "stroke-width": 2 }),
    );
  }

  /** @param {number} x @param {number} y @param {string} label */
  addLandmark(x, y, label) {
    const at = { x: this.x(x), y: this.y(y) };
    this.svg.append(shape("circle", { cx: at.x, cy: at.y, r: 4, fill: "var(--major)" }));
    if (at.x - this.lastLabel.x < 56 && Math.abs(at.y - this.lastLabel.y) < 12) return;
    this.lastLabel = at;
    this.svg.append(shape("text", { x: at.x + 4, y: at.y - 7 }, label));
  }

  /** Describes whichever of `xs` is nearest to the pointer. @param {number[]} xs @param {(index: number) => Facts} describe */
  addHover(xs, describe) {
    addTooltip(this.svg, (x, _, box) => {
      const distances = xs.map((value) => Math.abs(this.x(value) - (x / box.width) * CHART.width));
      return describe(distances.indexOf(distances.reduce((a, b) => Math.min(a, b))));
    });
  }
}

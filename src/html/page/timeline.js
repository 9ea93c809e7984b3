// Address against time, with a lane for each region.
import {
  addTooltip,
  button,
  colourOf,
  element,
  fitted,
  freshContext,
  keepDrawn,
  note,
  swatch,
} from "./dom.js";
import { baseName, formatCount, formatCounted, formatTime, roundTicks } from "./format.js";
import { Viewport } from "./viewport.js";
/** @import { Facts } from "./dom.js" */
/** @import { Timeline } from "./types" */

// As PointKind in timeline.c.
const KINDS = [
  { colour: "readahead", label: "read ahead" },
  { colour: "out", label: "page-out" },
  { colour: "reuse", label: "re-use" },
  { colour: "fault", label: "page-in" },
  { colour: "copy", label: "copy-on-write" },
  { colour: "major", label: "major fault" },
];
const PLOT = { height: 560, axis: 22, labels: 180, reach: 8 };

class TimelinePlot {
  /** @param {Timeline} data */
  constructor(data) {
    let time = data.start;
    this.data = data;
    this.times = data.points.delay.map((delay) => (time += delay));
    this.hiddenKinds = KINDS.map(() => false);
    this.canvas = element("canvas", "");
    this.range = element("output", "note last");
    const whole = { left: data.start, right: data.end, top: 0, bottom: data.height };
    this.view = new Viewport(whole, () => this.draw());
    this.reset = button(["Reset zoom"], () => this.view.show(whole));
    this.view.listen(this.canvas);
    this.canvas.addEventListener("click", (event) => this.click(event));
    addTooltip(this.canvas, (x, y) => this.describe(x, y));
  }

  /** @param {number} time */
  moment(time) {
    const { left, right } = this.view.shown;
    const digits = 3 + Math.ceil(Math.log10(right / (right - left)));
    return this.data.hasClock
      ? formatTime(time, Math.min(digits, 15))
      : formatCount(Math.round(time));
  }

  /** The box of a point, in pixels. One that stands for several fills its cell. @param {number} i */
  boxOf(i) {
    const { view, data } = this;
    const { y, count, lane } = data.points;
    const { height, pages } = data.lanes[lane[i]];
    const isMerged = count[i] > 1;
    const cellWidth = isMerged ? (data.end - data.start) / data.columns : 0;
    const cellHeight = isMerged && data.cellHeight > height / pages ? data.cellHeight : 0;
    const time = this.times[i] - (cellWidth && (this.times[i] - data.start) % cellWidth);
    const top = y[i] - (cellHeight && y[i] % cellHeight);
    const [x0, x1] = [view.pixelX(time), view.pixelX(time + cellWidth)];
    const [y0, y1] = [view.pixelY(top), view.pixelY(top + cellHeight)];
    return { x: (x0 + x1) / 2, y: (y0 + y1) / 2, width: x1 - x0, height: y1 - y0 };
  }

  /** Calls `visit` for each point in view. @param {(i: number, box: ReturnType<TimelinePlot["boxOf"]>) => void} visit */
  eachShown(visit) {
    const { left, right, top, bottom } = this.view.frame;
    this.data.points.kind.forEach((kind, i) => {
      if (this.hiddenKinds[kind]) return;
      const box = this.boxOf(i);
      const across = box.width / 2 + 1,
        down = box.height / 2 + 1;
      if (
        box.x + across >= left &&
        box.x - across <= right &&
        box.y + down >= top &&
        box.y - down <= bottom
      )
        visit(i, box);
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const { frame } = this.view;
    this.data.lanes.forEach((lane, i) => {
      const top = Math.max(this.view.pixelY(lane.top), frame.top);
      const bottom = Math.min(this.view.pixelY(lane.top + lane.height), frame.bottom);
      if (bottom <= top) return;
      context.fillStyle = colourOf(i % 2 ? "card" : "stripe");
      context.fillRect(0, top, frame.right, bottom - top);
      context.fillStyle = colourOf("text");
      if (bottom - top > 10)
        context.fillText(fitted(baseName(lane.name), frame.left - 12), 6, (top + bottom) / 2);
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxis(context) {
    const { frame, shown } = this.view;
    context.textAlign = "center";
    for (const time of roundTicks(shown.left, shown.right, (frame.right - frame.left) / 120)) {
      const x = Math.round(this.view.pixelX(time));
      context.fillStyle = colourOf("line");
      context.fillRect(x, frame.top, 1, frame.bottom - frame.top + 4);
      context.fillStyle = colourOf("faint");
      if (x < frame.right - 24) context.fillText(this.moment(time), x, frame.bottom + 13);
    }
    context.textAlign = "left";
  }

  /** @param {CanvasRenderingContext2D} context */
  drawPoints(context) {
    const { kind: kinds, count } = this.data.points;
    const layers = KINDS.map(
      () => /** @type {[number, ReturnType<TimelinePlot["boxOf"]>][]} */ ([]),
    );
    let most = 1,
      shown = 0;
    this.eachShown((i, box) => {
      layers[kinds[i]].push([count[i], box]);
      most = Math.max(most, count[i]);
      shown++;
    });
    const dot = shown > 20000 ? 1.5 : shown > 2000 ? 2.5 : 4;
    layers.forEach((layer, kind) => {
      context.fillStyle = colourOf(KINDS[kind].colour);
      const isRare = layer.length < 1000;
      for (const [records, box] of layer) {
        const least = isRare ? Math.max(dot, 3) : dot;
        const width = Math.max(box.width, least),
          height = Math.max(box.height, least);
        context.globalAlpha =
          isRare || most < 8 ? 0.9 : 0.35 + (0.65 * Math.log(records)) / Math.log(most);
        context.fillRect(box.x - width / 2, box.y - height / 2, width, height);
      }
    });
    context.globalAlpha = 1;
  }

  /** @param {CanvasRenderingContext2D} context */
  drawOverlays(context) {
    const { frame, selection } = this.view;
    context.fillStyle = colourOf("text");
    this.data.marks.forEach((mark, i, marks) => {
      const x = this.view.pixelX(mark.time);
      const next = i + 1 < marks.length ? this.view.pixelX(marks[i + 1].time) : frame.right;
      context.fillRect(x, frame.top, 1, frame.bottom);
      context.fillText(fitted(mark.name, next - x - 6), x + 4, 9);
    });
    if (!selection) return;
    context.globalAlpha = 0.15;
    context.fillRect(
      selection.left,
      selection.top,
      selection.right - selection.left,
      selection.bottom - selection.top,
    );
  }

  draw() {
    const context = freshContext(this.canvas, PLOT.height);
    const width = Math.max(this.canvas.clientWidth, PLOT.labels);
    const frame = {
      left: Math.min(PLOT.labels, width / 4),
      right: width - 4,
      top: 0,
      bottom: PLOT.height - PLOT.axis,
    };
    this.view.frame = frame;
    this.drawLanes(context);
    this.drawAxis(context);
    context.rect(frame.left - 2, frame.top, width, frame.bottom);
    context.clip();
    this.drawPoints(context);
    this.drawOverlays(context);
    const { left, right } = this.view.shown;
    this.range.value = `${this.data.hasClock ? "" : "records "}${this.moment(left)} to ${this.moment(right)}`;
    this.reset.disabled = !this.view.isZoomed;
  }

  /** @param {number} pixel */
  laneAt(pixel) {
    const y = this.view.planeY(pixel);
    return this.data.lanes.find((lane) => y >= lane.top && y < lane.top + lane.height);
  }

  /** @param {MouseEvent} event */
  click({ offsetX, offsetY }) {
    const lane = offsetX < this.view.frame.left && this.laneAt(offsetY);
    if (lane) this.view.show({ ...this.view.shown, top: lane.top, bottom: lane.top + lane.height });
  }

  /** @param {number} x @param {number} y @returns {Facts | undefined} */
  describe(x, y) {
    if (this.view.selection) return;
    if (x < this.view.frame.left) {
      const lane = this.laneAt(y);
      return (
        lane && [
          ["region", lane.name],
          ["pages", formatCount(lane.pages)],
        ]
      );
    }
    let nearest = -1,
      least = PLOT.reach;
    this.eachShown((i, box) => {
      const distance = Math.hypot(
        Math.max(Math.abs(box.x - x) - box.width / 2, 0),
        Math.max(Math.abs(box.y - y) - box.height / 2, 0),
      );
      if (distance < least) [nearest, least] = [i, distance];
    });
    return nearest < 0 ? undefined : this.factsOf(nearest);
  }

  /** @param {number} i @returns {Facts} */
  factsOf(i) {
    const { points, names, flagNames, hasClock } = this.data;
    const address = (BigInt(points.addressHigh[i]) << 32n) + BigInt(points.addressLow[i]);
    const more = points.count[i] > 1 ? `, the first of ${formatCount(points.count[i])} here` : "";
    return [
      ["event", KINDS[points.kind[i]].label + more],
      hasClock ? ["time", formatTime(this.times[i], 7)] : ["record", formatCount(this.times[i])],
      ["address", `0x${address.toString(16)}`],
      ["region", names[points.region[i]]],
      ["variable", names[points.variable[i]]],
      ["flags", flagNames.filter((_, bit) => (points.flags[i] >> bit) & 1).join(" ")],
      ["waited", points.duration[i] ? formatTime(points.duration[i]) : ""],
      ["function", names[points.function[i]]],
      ["caller", points.caller[i] === points.function[i] ? "" : names[points.caller[i]]],
      [
        "thread",
        points.pid[i] ? `${names[points.thread[i]]} ${points.pid[i]}/${points.tid[i]}` : "",
      ],
    ];
  }

  /** A switch for each kind of point that there is. */
  legend() {
    return KINDS.flatMap(({ colour, label }, kind) => {
      if (!this.data.points.kind.includes(kind)) return [];
      const toggle = button([swatch(colour), label], () => {
        this.hiddenKinds[kind] = !this.hiddenKinds[kind];
        toggle.ariaPressed = String(!this.hiddenKinds[kind]);
        this.draw();
      });
      toggle.ariaPressed = "true";
      return [toggle];
    });
  }
}

/** @param {HTMLElement} section @param {Timeline} data */
export function fillTimeline(section, data) {
  const { count } = data.points;
  if (!count.length) return section.append(note("No page came in or left."));
  const plot = new TimelinePlot(data);
  const records = count.reduce((sum, each) => sum + each);
  const merging = ` ${formatCounted(records, "record")} are merged into ${formatCount(count.length)} points; for more detail, make the page with --since, --until or --region.`;
  section.append(
    element("div", "tools", ...plot.legend(), plot.range, plot.reset),
    plot.canvas,
    note(
      "Addresses rise within each lane, with untouched pages left out. To zoom, drag, click a region, or hold Ctrl and scroll." +
        (records > count.length ? merging : ""),
    ),
  );
  keepDrawn(() => plot.draw());
}

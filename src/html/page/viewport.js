// The part of a plane that a canvas shows, and the gestures that change it.

/** @typedef {{ left: number, right: number, top: number, bottom: number }} Box */

const SMALLEST_DRAG = 6;

export class Viewport {
  /** @param {Box} whole in the plane's units @param {() => void} redraw */
  constructor(whole, redraw) {
    this.whole = whole;
    this.shown = whole;
    /** Where `shown` lies on the canvas, in pixels. */
    this.frame = whole;
    /** @type {Box | null} The box that is being dragged out, in pixels. */
    this.selection = null;
    this.redraw = redraw;
  }

  /** @param {number} x */
  pixelX(x) {
    return rescale(x, this.shown.left, this.shown.right, this.frame.left, this.frame.right);
  }

  /** @param {number} y */
  pixelY(y) {
    return rescale(y, this.shown.top, this.shown.bottom, this.frame.top, this.frame.bottom);
  }

  /** @param {number} pixel */
  planeX(pixel) {
    return rescale(pixel, this.frame.left, this.frame.right, this.shown.left, this.shown.right);
  }

  /** @param {number} pixel */
  planeY(pixel) {
    return rescale(pixel, this.frame.top, this.frame.bottom, this.shown.top, this.shown.bottom);
  }

  get isZoomed() {
    return JSON.stringify(this.shown) !== JSON.stringify(this.whole);
  }

  /** @param {Box} box in the plane's units */
  show(box) {
    const { whole } = this;
    const left = Math.max(box.left, whole.left),
      right = Math.min(box.right, whole.right);
    const top = Math.max(box.top, whole.top),
      bottom = Math.min(box.bottom, whole.bottom);
    if (right - left >= 1 && bottom - top >= 1) this.shown = { left, right, top, bottom };
    this.redraw();
  }

  /** @param {Box} box */
  showPixels({ left, right, top, bottom }) {
    this.show({
      left: this.planeX(left),
      right: this.planeX(right),
      top: this.planeY(top),
      bottom: this.planeY(bottom),
    });
  }

  /** A flat drag keeps the whole height. @param {PointerEvent} from @param {PointerEvent} to */
  dragged(from, to) {
    const [left, right] = [from.offsetX, to.offsetX].sort((a, b) => a - b);
    const [top, bottom] = [from.offsetY, to.offsetY].sort((a, b) => a - b);
    if (right - left < SMALLEST_DRAG) return null;
    return bottom - top < 2 * SMALLEST_DRAG
      ? { ...this.frame, left, right }
      : { left, right, top, bottom };
  }

  /** @param {WheelEvent} event */
  turnWheel(event) {
    const { left, right, top, bottom } = this.frame;
    const { offsetX: x, offsetY: y } = event;
    const factor = event.deltaY > 0 ? 1.25 : 0.8;
    event.preventDefault();
    this.showPixels({
      left: x + (left - x) * factor,
      right: x + (right - x) * factor,
      top: y + (top - y) * factor,
      bottom: y + (bottom - y) * factor,
    });
  }

  /** @param {HTMLCanvasElement} canvas */
  listen(canvas) {
    /** @type {PointerEvent | null} */
    let press = null;
    const release = () => {
      const { selection } = this;
      press = this.selection = null;
      if (selection) this.showPixels(selection);
    };
    canvas.addEventListener("pointerdown", (event) => {
      press = event.button ? null : event;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!press) return;
      this.selection = this.dragged(press, event);
      this.redraw();
    });
    canvas.addEventListener("lostpointercapture", release);
    canvas.addEventListener("dblclick", () => this.show(this.whole));
    // A plain wheel scrolls the page. A pinch also arrives as a wheel with Ctrl.
    canvas.addEventListener("wheel", (event) => event.ctrlKey && this.turnWheel(event), {
      passive: false,
    });
  }
}

/** @param {number} value @param {number} low @param {number} high @param {number} newLow @param {number} newHigh */
export const rescale = (value, low, high, newLow, newHigh) =>
  newLow + ((value - low) / (high - low)) * (newHigh - newLow);

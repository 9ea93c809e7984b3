// Building blocks. Strings only ever become text nodes, so no name in a trace can act as markup.
/** @import { Report, Row } from "./types" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
export function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} text */
export const note = (text) => element("p", "note", text);

/** @param {Report} report @param {string} table */
export const rowsOf = (report, table) => /** @type {Row[]} */ (report[table] ?? []);

/** @param {Report} report */
export const notesOf = (report) =>
  (report.refusal ? [report.refusal] : (report.notes ?? [])).map(note);

/** Adds a section to the page and to its menu. @param {string} id @param {string} title */
export function addSection(id, title, className = "") {
  const section = element("section", className, element("h2", "", title));
  const link = element("a", "", title);
  section.id = id;
  link.href = `#${id}`;
  find("main").append(section);
  find("nav").append(link);
  return section;
}

/** @param {HTMLElement} section */
export function removeSection(section) {
  find(`nav a[href="#${section.id}"]`).remove();
  section.remove();
}

/** @param {(Node | string)[]} content @param {() => void} action */
export function button(content, action, className = "") {
  const made = element("button", className, ...content);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} colour the name of one of the style sheet's */
export function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = `var(--${colour})`;
  return made;
}

/** @param {string} name */
export const colourOf = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @typedef {[string, string][]} Facts labels and values; an empty value is left out */

/** @param {Facts} facts */
export const factElements = (facts) =>
  facts
    .filter(([, value]) => value)
    .map(([label, value]) => [element("dt", "", label), element("dd", "", value)]);

/**
 * Shows a tooltip over `target` wherever `describe` has something to say.
 * @param {Element} target @param {(x: number, y: number, box: DOMRect) => Facts | undefined} describe
 */
export function addTooltip(target, describe) {
  const tooltip = find("#tooltip");
  const gap = 14;
  target.addEventListener("pointerleave", () => (tooltip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    const { clientX, clientY } = /** @type {PointerEvent} */ (event);
    const box = target.getBoundingClientRect();
    const facts = describe(clientX - box.left, clientY - box.top, box);
    tooltip.hidden = !facts;
    if (!facts) return;
    tooltip.replaceChildren(element("dl", "", ...factElements(facts).flat()));
    tooltip.style.left = "0"; // so that it is measured at its full width
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    /** @param {number} at @param {number} size @param {number} room */
    const beside = (at, size, room) =>
      `${at + gap + size < room - gap ? at + gap : Math.max(at - gap - size, 0)}px`;
    tooltip.style.left = beside(clientX, width, innerWidth);
    tooltip.style.top = beside(clientY, height, innerHeight);
  });
}

/** Calls `draw` now, and when the window's width or colours change. @param {() => void} draw */
export function keepDrawn(draw) {
  let width = innerWidth;
  draw();
  addEventListener("resize", () => {
    if (innerWidth !== width) draw();
    width = innerWidth;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/**
 * Clears the canvas and returns a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} height
 */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${colourOf("mono")}`;
  context.textBaseline = "middle";
  return context;
}

/** As much of the text as fits in freshContext()'s font. @param {string} text @param {number} width */
export function fitted(text, width) {
  const room = Math.floor(width / 6.7);
  return text.length <= room ? text : room < 3 ? "" : `${text.slice(0, room - 1)}…`;
}

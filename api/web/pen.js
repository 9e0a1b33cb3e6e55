/** Turns a pointer, or the keyboard, on the canvas into strokes. */

import { ARROWS, byId, pixelUnder } from "./dom.js";
import { clamp } from "./numbers.js";

const KEY_STEP = 8;
const LONG_KEY_STEP = 40;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./brush.js").Brush} brush
 * @param {() => import("./stroke.js").Stroke | undefined} begin
 */
export function attachPen(canvas, brush, begin) {
  const nib = byId("nib");
  let at = { x: canvas.width / 2, y: canvas.height / 2 };
  /** @type {import("./stroke.js").Stroke | undefined} */
  let stroke;
  /** @type {number | undefined} The pointer that draws; a palm or a second finger does not. */
  let holder;

  /**
   * @param {{x: number, y: number}} point
   * @param {Event} event
   */
  function moveTo(point, event) {
    at = point;
    stroke?.add(point, brush.pressureOf(event), event.timeStamp);
  }

  function showNib() {
    nib.hidden = false;
    nib.style.setProperty("--x", `${(100 * at.x) / canvas.width}%`);
    nib.style.setProperty("--y", `${(100 * at.y) / canvas.height}%`);
    nib.style.setProperty("--width", `${(200 * brush.radius) / canvas.width}%`);
  }

  function lift() {
    stroke?.end();
    stroke = holder = undefined;
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || stroke) return;
    holder = event.pointerId;
    canvas.setPointerCapture(holder);
    stroke = begin();
    moveTo(pixelUnder(event, canvas, canvas), event);
  };
  canvas.onpointermove = (event) => {
    if (stroke && event.pointerId !== holder) return;
    // A browser sends one event a frame; a pen reports several times as often.
    const reports = event.getCoalescedEvents?.() ?? [];
    for (const report of reports.length ? reports : [event]) {
      moveTo(pixelUnder(report, canvas, canvas), report);
    }
    showNib();
  };
  canvas.onlostpointercapture = (event) => event.pointerId === holder && lift();
  canvas.onpointerleave = () => {
    nib.hidden = true;
  };

  canvas.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (holder !== undefined || !(arrow || event.key === " ")) return;
    event.preventDefault();
    if (arrow) {
      const step = event.shiftKey ? LONG_KEY_STEP : KEY_STEP;
      const x = clamp(at.x + step * arrow[0], 0, canvas.width);
      moveTo({ x, y: clamp(at.y + step * arrow[1], 0, canvas.height) }, event);
    } else if (!event.repeat && stroke) {
      lift();
    } else if (!event.repeat) {
      stroke = begin();
      moveTo(at, event);
    }
    showNib();
  };
  canvas.onblur = () => {
    lift();
    nib.hidden = true;
  };
  return { lift };
}

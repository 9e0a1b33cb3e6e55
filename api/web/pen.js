/** Turns a mouse, a stylus, fingers and keys on the canvas into a tool's drags, zooms and pans. */

import { ARROWS, byId } from "./dom.js";
import { clamp } from "./numbers.js";

/**
 * @typedef {import("./gestures.js").Point} Point
 * @typedef {import("./tools.js").Drag} Drag
 */

const KEY_STEP = 8;
const LONG_KEY_STEP = 40;
/** A finger that has moved less may still be the start of a pinch. */
const TOUCH_SLOP = 8;
const WHEEL_LINE_PIXELS = 32;
const WHEEL_PIXELS_TO_DOUBLE = 120;
const MOST_WHEEL_ZOOM_PIXELS = 50;

/**
 * @param {Point} a
 * @param {Point} b
 */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Pen {
  #well = byId("canvas");
  /** @type {Point | undefined} In the well, as are all points here. */
  #at;
  /** @type {Drag | undefined} */
  #drag;
  /** @type {number | undefined} The pointer that drags; a palm or a second finger does not. */
  #holder;
  /** @type {Map<number, Point>} Fingers that are down and do not drag. */
  #fingers = new Map();
  #isPinch = false;
  #viewport;
  #tools;

  /**
   * @param {import("./viewport.js").Viewport} viewport
   * @param {import("./tools.js").Tools} tools
   */
  constructor(viewport, tools) {
    this.#viewport = viewport;
    this.#tools = tools;
    const well = this.#well;
    well.onpointerdown = (event) => this.#press(event);
    well.onpointermove = (event) => this.#move(event);
    well.onpointerup = well.onpointercancel = (event) => this.#release(event);
    well.onpointerleave = () => this.#hideNib();
    well.onkeydown = (event) => this.#takeKey(event);
    well.onblur = () => {
      this.lift();
      this.#hideNib();
    };
    well.addEventListener("wheel", (event) => this.#takeWheel(event), { passive: false });
  }

  lift() {
    const drag = this.#drag;
    this.#drag = this.#holder = undefined;
    drag?.end?.();
  }

  /**
   * @param {Point} point
   * @param {PointerEvent | KeyboardEvent} event
   */
  #lower(point, event) {
    // A resting finger must not begin a second drag, or the first would never end.
    this.#fingers.clear();
    this.#holder = event instanceof PointerEvent ? event.pointerId : undefined;
    this.#drag = this.#tools.begin(this.#viewport.toCanvas(point), event);
  }

  /**
   * @param {Point} point
   * @param {Event} event
   */
  #moveTo(point, event) {
    this.#at = point;
    this.#drag?.move?.(this.#viewport.toCanvas(point), event);
  }

  #showNib() {
    const nib = byId("nib");
    nib.hidden = false;
    nib.style.translate = `${this.#at?.x}px ${this.#at?.y}px`;
    nib.style.setProperty("--width", String(2 * this.#tools.radius));
  }

  #hideNib() {
    byId("nib").hidden = true;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button > 1 || this.#drag) return;
    this.#well.setPointerCapture(event.pointerId);
    const point = this.#viewport.pointOf(event);
    if (event.pointerType === "touch") {
      this.#fingers.set(event.pointerId, point);
      this.#isPinch = this.#fingers.size > 1;
    } else {
      if (event.button === 1) event.preventDefault();
      this.#lower(point, event);
    }
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const point = this.#viewport.pointOf(event);
    const start = this.#fingers.get(event.pointerId);
    if (start && this.#isPinch) return this.#pinch(event.pointerId, start, point);
    if (start && distance(start, point) > TOUCH_SLOP) this.#lower(start, event);
    if (this.#drag ? event.pointerId !== this.#holder : event.pointerType === "touch") return;
    // A browser sends one event a frame; a pen reports several times as often.
    const reports = (this.#drag?.wantsEveryPoint && event.getCoalescedEvents?.()) || [];
    for (const report of reports.length ? reports : [event]) {
      this.#moveTo(this.#viewport.pointOf(report), report);
    }
    this.#showNib();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const start = this.#fingers.get(event.pointerId);
    this.#fingers.delete(event.pointerId);
    if (start && !this.#isPinch && event.type === "pointerup") this.#lower(start, event);
    if (event.pointerId === this.#holder) this.lift();
  }

  /**
   * What lies under the fingers stays under them.
   * @param {number} finger
   * @param {Point} from
   * @param {Point} to
   */
  #pinch(finger, from, to) {
    this.#fingers.set(finger, to);
    const other = [...this.#fingers].find(([id]) => id !== finger)?.[1];
    const share = 1 / this.#fingers.size;
    if (other) {
      const factor = distance(other, to) / Math.max(distance(other, from), 1);
      const middle = { x: (other.x + from.x) / 2, y: (other.y + from.y) / 2 };
      this.#viewport.zoomTo(this.#viewport.zoom * factor, middle);
    }
    this.#viewport.panBy(share * (to.x - from.x), share * (to.y - from.y));
  }

  /**
   * A touchpad's pinch comes as the wheel with Ctrl, in small steps.
   * @param {WheelEvent} event
   */
  #takeWheel(event) {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [across, down] = [-unit * event.deltaX, -unit * event.deltaY];
    if (event.ctrlKey || event.metaKey) {
      const pixels = clamp(down, -MOST_WHEEL_ZOOM_PIXELS, MOST_WHEEL_ZOOM_PIXELS);
      const zoom = this.#viewport.zoom * 2 ** (pixels / WHEEL_PIXELS_TO_DOUBLE);
      this.#viewport.zoomTo(zoom, this.#viewport.pointOf(event));
      event.preventDefault();
    } else if (
      event.shiftKey ? this.#viewport.panBy(across + down, 0) : this.#viewport.panBy(across, down)
    ) {
      event.preventDefault();
    }
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    const arrow = ARROWS[event.key];
    if (this.#holder !== undefined || event.altKey || !(arrow || event.key === " ")) return;
    event.preventDefault();
    this.#at ??= this.#viewport.middle;
    if (arrow) this.#step(this.#at, arrow, event);
    else if (!event.repeat && this.#drag) this.lift();
    else if (!event.repeat) this.#lower(this.#at, event);
    this.#showNib();
  }

  /**
   * @param {Point} from
   * @param {[number, number]} arrow
   * @param {KeyboardEvent} event
   */
  #step(from, [across, down], event) {
    if (event.ctrlKey || event.metaKey) {
      this.#viewport.panBy(-2 * LONG_KEY_STEP * across, -2 * LONG_KEY_STEP * down);
    } else if (this.#drag || !this.#tools.nudge(across, down, event.shiftKey)) {
      const step = event.shiftKey ? LONG_KEY_STEP : KEY_STEP;
      const [x, y] = [from.x + step * across, from.y + step * down];
      const to = {
        x: clamp(x, 0, this.#well.clientWidth),
        y: clamp(y, 0, this.#well.clientHeight),
      };
      // At the well's edge, the canvas moves instead.
      this.#viewport.panBy(to.x - x, to.y - y);
      this.#moveTo(to, event);
    }
  }
}

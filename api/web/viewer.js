/** The picture before and after, with a divider between them and marks on top. */

import { ARROWS, byId, find, pixelUnder, showBlob } from "./dom.js";
import { clamp, formatSize } from "./numbers.js";

/**
 * @typedef {import("./gestures.js").Point} Point
 * @typedef {import("./job.js").Picture} Picture
 * @typedef {{move(event: PointerEvent): void, end?(): void}} Drag
 */

const MOST_MARKS = 20_000;
const PAN_KEY_PIXELS = 60;

export class Viewer {
  #element = byId("viewer");
  #split = find("split", HTMLInputElement);
  #size = { width: 1, height: 1 };
  #originalSize = this.#size;
  #linesUp = true;
  #zoomed = false;
  #pan = { x: 0, y: 0 };
  /** @type {Drag | undefined} */
  #drag;
  /** @type {(Drag & {cancel(): void}) | undefined} */
  #tracing;

  constructor() {
    const element = this.#element;
    element.onpointerdown = (event) => this.#beginDrag(event);
    element.onpointermove = (event) => this.#drag?.move(event);
    element.onlostpointercapture = () => {
      this.#drag?.end?.();
      this.#drag = undefined;
    };
    element.onkeydown = (event) => {
      const arrow = event.target === element && ARROWS[event.key];
      if (!arrow) return;
      event.preventDefault();
      this.#layOut(
        this.#pan.x - PAN_KEY_PIXELS * arrow[0],
        this.#pan.y - PAN_KEY_PIXELS * arrow[1],
      );
    };
    addEventListener("keydown", (event) => event.key === "Escape" && this.cancelTrace());
    this.#split.oninput = () => this.#layOut();
    byId("zoom").onclick = () => this.#toggleZoom();
    new ResizeObserver(() => this.#layOut()).observe(element);
  }

  /** @param {Picture} picture */
  showBefore(picture) {
    this.#originalSize = picture.size;
    this.#show("before", picture);
  }

  /**
   * @param {Picture} picture
   * @param {Point[]} corners Strongest first.
   */
  showAfter(picture, corners = []) {
    this.#size = picture.size;
    this.#show("after", picture);
    this.#mark(corners.slice(0, MOST_MARKS).map(({ x, y }) => `M${x} ${y}h0`));
    // Halves that do not line up would only confuse, so the divider steps aside.
    const linesUp = formatSize(picture.size) === formatSize(this.#originalSize);
    if (linesUp !== this.#linesUp) this.#split.value = linesUp ? this.#split.defaultValue : "0";
    this.#linesUp = linesUp;
    this.#layOut();
  }

  /**
   * Shows a picture alone, for one drag. Gives the pixels passed over, or none if it is cancelled.
   * @param {Picture} picture
   * @param {import("./gestures.js").Gesture} gesture
   * @returns {Promise<Point[]>}
   */
  trace(picture, gesture) {
    this.cancelTrace();
    this.showAfter(picture);
    this.#element.classList.add("placing");
    byId("placing-prompt").textContent = `${gesture.label}, or press Esc`;
    return new Promise((resolve) => {
      /** @type {Point[]} */
      const path = [];
      /** @param {Point[]} result */
      const finish = (result) => {
        this.#tracing = this.#drag = undefined;
        this.#element.classList.remove("placing");
        this.#mark([]);
        resolve(result);
      };
      /** @param {PointerEvent} event */
      const move = (event) => {
        path.push(this.#pixelAt(event));
        this.#mark(gesture.outline(path).map(({ x, y }, index) => `${index ? "L" : "M"}${x} ${y}`));
      };
      this.#tracing = { move, end: () => finish(path), cancel: () => finish([]) };
    });
  }

  cancelTrace() {
    this.#tracing?.cancel();
  }

  /**
   * @param {string} side
   * @param {Picture} picture
   */
  #show(side, { blob, size }) {
    showBlob(find(side, HTMLImageElement), blob);
    byId(`${side}-frame`).style.setProperty("--aspect", String(size.width / size.height));
  }

  /** @param {string[]} commands Of an SVG path, whose whole numbers are the centres of pixels. */
  #mark(commands) {
    const marks = find("marks", SVGSVGElement);
    marks.setAttribute("viewBox", `-0.5 -0.5 ${this.#size.width} ${this.#size.height}`);
    for (const path of marks.children) path.setAttribute("d", commands.join(""));
  }

  /** @param {PointerEvent} event */
  #pixelAt(event) {
    const { x, y } = pixelUnder(event, byId("after-frame"), this.#size);
    return {
      x: clamp(Math.floor(x), 0, this.#size.width - 1),
      y: clamp(Math.floor(y), 0, this.#size.height - 1),
    };
  }

  /** @param {PointerEvent} down */
  #beginDrag(down) {
    const target = /** @type {Element} */ (down.target);
    if (down.button !== 0 || target.closest("pre, p")) return;
    const pans = this.#zoomed && !target.closest("#divider");
    const origin = { x: this.#pan.x - down.clientX, y: this.#pan.y - down.clientY };
    this.#drag = this.#tracing ?? {
      move: (event) => {
        if (pans) return this.#layOut(origin.x + event.clientX, origin.y + event.clientY);
        this.#split.valueAsNumber = pixelUnder(event, this.#element, { width: 100, height: 1 }).x;
        this.#layOut();
      },
    };
    this.#element.setPointerCapture(down.pointerId);
    // A finger may only mean to scroll.
    if (this.#tracing || down.pointerType !== "touch") this.#drag.move(down);
  }

  #toggleZoom() {
    this.#zoomed = !this.#zoomed;
    byId("zoom").ariaPressed = String(this.#zoomed);
    this.#element.classList.toggle("zoomed", this.#zoomed);
    this.#element.tabIndex = this.#zoomed ? 0 : -1;
    this.#layOut(0, 0);
  }

  #layOut(panX = this.#pan.x, panY = this.#pan.y) {
    const { clientWidth, clientHeight, style } = this.#element;
    const { width, height } = this.#size;
    const fit = Math.min(clientWidth / width, clientHeight / height) || 1;
    const spareX = this.#zoomed ? Math.max(0, width - clientWidth) / 2 : 0;
    const spareY = this.#zoomed ? Math.max(0, height - clientHeight) / 2 : 0;
    this.#pan = { x: clamp(panX, -spareX, spareX), y: clamp(panY, -spareY, spareY) };
    style.setProperty("--zoom", String(this.#zoomed ? 1 / fit : 1));
    style.setProperty("--pan-x", `${this.#pan.x}px`);
    style.setProperty("--pan-y", `${this.#pan.y}px`);
    style.setProperty("--split", `${this.#split.value}cqw`);
    byId("before-tag").hidden = this.#split.value === "0";
    byId("after").style.imageRendering = !this.#zoomed && fit > 3 ? "pixelated" : "";
  }
}

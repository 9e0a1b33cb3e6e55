/** Where the canvas lies in its well, and how large. */

import { clamp, formatSize } from "./numbers.js";
import { intersection, rectOf, spanning } from "./rects.js";
import { tabStorage } from "./storage.js";

/** @typedef {import("./gestures.js").Point} Point */

const PLACE_KEY = "rasterd-viewport";
const MOST_ZOOM = 32;
/** The room around a canvas that fits, as a share of the well's shorter side. */
const INSET = 0.03;

export class Viewport {
  /** CSS pixels for each of the canvas's. */
  zoom = 1;
  /** The canvas's top left corner, in the well. */
  #origin = { x: 0, y: 0 };
  #size = { width: 0, height: 0 };
  #fits = true;
  /** @type {{size: import("./client.js").Size, zoom: number, origin: Point} | null} */
  #beforeReload = JSON.parse(tabStorage.get(PLACE_KEY) ?? "null");
  #well;
  #moved;

  /**
   * @param {HTMLElement} well Its style sheet reads --zoom, --left and --top.
   * @param {() => void} moved
   */
  constructor(well, moved) {
    this.#well = well;
    this.#moved = moved;
    const resized = () => (this.#fits ? this.fit() : this.panBy(0, 0));
    new ResizeObserver(() => well.clientWidth && resized()).observe(well);
    addEventListener("pagehide", () => {
      const place = this.#fits ? null : { size: this.#size, zoom: this.zoom, origin: this.#origin };
      tabStorage.set(PLACE_KEY, JSON.stringify(place));
    });
  }

  get fittingZoom() {
    const { clientWidth, clientHeight } = this.#well;
    const inset = 2 * INSET * Math.min(clientWidth, clientHeight);
    const { width, height } = this.#size;
    return Math.min((clientWidth - inset) / width, (clientHeight - inset) / height, MOST_ZOOM) || 1;
  }

  get middle() {
    return { x: this.#well.clientWidth / 2, y: this.#well.clientHeight / 2 };
  }

  /**
   * The part of the canvas that shows, or lies within so many CSS pixels of that.
   * @param {number} margin
   */
  region(margin) {
    const far = { x: this.#well.clientWidth + margin, y: this.#well.clientHeight + margin };
    const seen = spanning(this.toCanvas({ x: -margin, y: -margin }), this.toCanvas(far));
    return intersection(seen, rectOf(this.#size)) ?? rectOf(this.#size);
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const { left, top } = this.#well.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** @param {Point} point In the well. */
  toCanvas({ x, y }) {
    return { x: (x - this.#origin.x) / this.zoom, y: (y - this.#origin.y) / this.zoom };
  }

  /** @param {import("./client.js").Size} size Of the canvas; a new one is fitted. */
  frame(size) {
    if (formatSize(size) === formatSize(this.#size)) return;
    this.#size = size;
    const last = this.#beforeReload;
    this.#beforeReload = null;
    if (last && formatSize(last.size) === formatSize(size)) this.#place(last.zoom, last.origin);
    else this.fit();
  }

  fit() {
    this.#place(this.fittingZoom, this.#origin);
  }

  /**
   * @param {number} wanted
   * @param {Point} pivot It stays over the same pixel.
   */
  zoomTo(wanted, pivot = this.middle) {
    const zoom = clamp(wanted, Math.min(this.fittingZoom / 2, 1), MOST_ZOOM);
    const { x, y } = this.toCanvas(pivot);
    this.#place(zoom, { x: pivot.x - x * zoom, y: pivot.y - y * zoom });
  }

  /**
   * Moves the canvas by CSS pixels, and says whether it could.
   * @param {number} across
   * @param {number} down
   */
  panBy(across, down) {
    const { x, y } = this.#origin;
    this.#place(this.zoom, { x: x + across, y: y + down });
    return x !== this.#origin.x || y !== this.#origin.y;
  }

  /**
   * @param {number} zoom
   * @param {Point} origin
   */
  #place(zoom, origin) {
    const { clientWidth, clientHeight, style } = this.#well;
    this.zoom = zoom;
    this.#fits = zoom === this.fittingZoom;
    /** @type {(start: number, length: number, room: number) => number} */
    const confine = (start, length, room) =>
      zoom > this.fittingZoom
        ? clamp(start, room / 2 - length, room / 2)
        : Math.round((room - length) / 2);
    this.#origin = {
      x: confine(origin.x, this.#size.width * zoom, clientWidth),
      y: confine(origin.y, this.#size.height * zoom, clientHeight),
    };
    style.setProperty("--zoom", `${zoom}px`);
    style.setProperty("--left", `${this.#origin.x}px`);
    style.setProperty("--top", `${this.#origin.y}px`);
    this.#well.classList.toggle("magnified", zoom >= 2);
    this.#moved();
  }
}

/**
 * Lays an element of the class "placed" on a rectangle of the canvas, or hides it.
 * @param {HTMLElement} element
 * @param {import("./rects.js").Rect | undefined} rect
 */
export function placeOn(element, rect) {
  element.hidden = !rect;
  for (const [name, value] of Object.entries(rect ?? {})) {
    element.style.setProperty(`--${name}`, String(value));
  }
}

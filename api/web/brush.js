/** The brush's controls, and a stroke that shows what they give. */

import { request } from "./client.js";
import { byId, find, make, showBlob } from "./dom.js";
import { wave } from "./examples.js";
import { field } from "./fields.js";
import { keepLatest } from "./latest.js";
import { complain } from "./notices.js";

const SWATCHES = {
  Ink: "#1d1b20",
  White: "#ffffff",
  Red: "#d64524",
  Orange: "#f59e42",
  Yellow: "#ffd166",
  Green: "#2f9463",
  Sky: "#3aa8d9",
  Blue: "#1f3a8a",
  Violet: "#8a4fb5",
};
const PLAIN_RADIUS = "10";
/** MyPaint's brushes are made for a pen that is seldom pressed hard. */
const RESTING_PRESSURE = 0.6;

/** @type {Record<string, import("./client.js").Param>} */
const PARAMS = {
  Brush: { name: "brush", type: "brush" },
  Size: { name: "radius", type: "number", min: 0.5, max: 200, help: "The radius, in pixels." },
  Opacity: { name: "opacity", type: "number", min: 0, max: 1, help: "auto is the brush's own." },
  "Pen pressure": { name: "pressure", type: "boolean", help: "Follows a stylus's pressure." },
};

export class Brush {
  /** @type {import("./chain.js").Values} */
  #values = { radius: PLAIN_RADIUS, opacity: "1", pressure: "true" };
  #erases = false;
  #color = find("color", HTMLInputElement);
  preview = keepLatest(
    (signal) => this.#drawPreview(signal),
    (error) => complain("This brush cannot paint", error),
  );

  /** @param {string[]} brushes */
  constructor(brushes) {
    /** @param {string} name */
    const changed = (name) => {
      if (name === "brush") {
        const isPlain = !this.#values.brush;
        Object.assign(this.#values, {
          radius: isPlain ? PLAIN_RADIUS : "",
          opacity: isPlain ? "1" : "",
        });
        for (const { refresh } of fields) refresh();
      }
      this.preview();
    };
    const context = { size: { width: 400, height: 400 }, brushes };
    const fields = Object.entries(PARAMS).map(([label, param]) =>
      field(param, this.#values, context, changed, label),
    );
    byId("brush-fields").append(...fields.map(({ row }) => row));

    for (const [name, value] of Object.entries(SWATCHES)) {
      const swatch = make("button", { value, title: name, "aria-label": name });
      swatch.style.setProperty("--color", value);
      swatch.onclick = () => this.#useColor(value);
      this.#color.before(swatch);
    }
    this.#color.oninput = () => this.#useColor(this.#color.value);
    this.#markSwatch();
    byId("tool-brush").onclick = () => this.erase(false);
    byId("tool-eraser").onclick = () => this.erase(true);
  }

  /** Zero where the brush chooses. */
  get radius() {
    return Number(this.#values.radius);
  }

  /** Parameters of `stroke`. */
  get settings() {
    const { brush, radius, opacity } = this.#values;
    const all = {
      brush,
      radius,
      opacity,
      color: this.#color.value,
      erase: this.#erases ? "1" : "",
    };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
  }

  /** @param {Event} event */
  pressureOf(event) {
    const isPen = event instanceof PointerEvent && event.pointerType === "pen";
    if (isPen && this.#values.pressure === "true") return event.pressure;
    return this.#values.brush ? RESTING_PRESSURE : 1;
  }

  /** @param {boolean} erases */
  erase(erases) {
    this.#erases = erases;
    byId("tool-brush").ariaPressed = String(!erases);
    byId("tool-eraser").ariaPressed = String(erases);
    this.preview();
  }

  /** @param {string} value */
  #useColor(value) {
    this.#color.value = value;
    this.#markSwatch();
    this.erase(false);
  }

  #markSwatch() {
    for (const swatch of byId("swatches").querySelectorAll("button")) {
      swatch.ariaPressed = String(swatch.value === this.#color.value);
    }
  }

  /**
   * The ground is striped, so that brushes which only smudge or erase show too.
   * @param {AbortSignal} signal
   */
  async #drawPreview(signal) {
    const [width, height] = [600, 130];
    const stripes = Uint8Array.from({ length: 30 }, (_, at) => (at % 2 ? 238 : 250));
    const points = wave({ width, height }).map((point, index, all) => [
      ...point,
      Math.sin((Math.PI * (index + 0.5)) / all.length),
      0.03,
    ]);
    const ops = JSON.stringify([
      { op: "resize", width, height, fit: "fill", filter: "nearest" },
      { op: "convert", channels: 4 },
      { op: "stroke", points, ...this.settings },
    ]);
    const query = { ops, input_shape: `${stripes.length}x1x1`, format: "png" };
    const response = await request("v1/process", { method: "POST", query, body: stripes, signal });
    showBlob(find("brush-preview", HTMLImageElement), await response.blob());
  }
}

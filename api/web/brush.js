/** The brush's controls, and a stroke that shows what they give. */

import { BrushGallery, sampleStroke } from "./brush_gallery.js";
import { byId, find, make, showBlob } from "./dom.js";
import { field } from "./fields.js";
import { keepLatest } from "./latest.js";
import { complain } from "./notices.js";
import { clamp } from "./numbers.js";
import { tabStorage } from "./storage.js";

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
const SETTINGS_KEY = "rasterd-brush";
const [LEAST_RADIUS, MOST_RADIUS] = [0.5, 500];
/** MyPaint's brushes are made for a pen that is seldom pressed hard. */
const RESTING_PRESSURE = 0.6;

/** @type {Record<string, import("./client.js").Param>} */
const PARAMS = {
  Brush: { name: "brush", type: "brush" },
  Size: {
    name: "radius",
    type: "number",
    min: LEAST_RADIUS,
    max: MOST_RADIUS,
    help: "The radius, in pixels.",
  },
  Opacity: { name: "opacity", type: "number", min: 0, max: 1, help: "auto is the brush's own." },
  "Pen pressure": { name: "pressure", type: "boolean", help: "Follows a stylus's pressure." },
  Tolerance: {
    name: "tolerance",
    type: "number",
    min: 0,
    max: 1,
    help: "How far a colour may differ, and still be filled.",
  },
  "All layers": {
    name: "all_layers",
    type: "boolean",
    help: "Finds the area in all the layers together, to colour under or over a drawing.",
  },
};

export class Brush {
  /** @type {import("./chain.js").Values} */
  #values = { radius: "10", opacity: "1", pressure: "true", tolerance: "0.1", color: "#1f3a8a" };
  #picker = find("color", HTMLInputElement);
  #fields;
  #colorChosen;
  erases = false;
  preview = keepLatest(
    async (signal) =>
      showBlob(find("brush-preview", HTMLImageElement), await sampleStroke(this.settings, signal)),
    (error) => complain("This brush cannot paint", error),
  );

  /**
   * @param {string[]} brushes
   * @param {() => void} colorChosen
   */
  constructor(brushes, colorChosen) {
    this.#colorChosen = colorChosen;
    const last = JSON.parse(tabStorage.get(SETTINGS_KEY) ?? "{}");
    if (!last.brush || brushes.includes(last.brush)) Object.assign(this.#values, last);
    const context = { size: { width: 1200, height: 1200 }, brushes };
    this.#fields = Object.entries(PARAMS).map(([label, param]) =>
      field(param, this.#values, context, (name) => this.#changed(name), label),
    );
    byId("brush-fields").append(...this.#fields.map(({ row }) => row));

    for (const [name, value] of Object.entries(SWATCHES)) {
      const swatch = make("button", { value, title: name, "aria-label": name });
      swatch.style.setProperty("--color", value);
      swatch.onclick = () => this.useColor(value);
      this.#picker.before(swatch);
    }
    this.#picker.oninput = () => this.useColor(this.#picker.value);
    this.#showColor();
    const gallery = new BrushGallery(brushes, (brush) => this.#set("brush", brush));
    byId("browse-brushes").onclick = () => gallery.open(this.#values.brush ?? "");
  }

  /** Zero where the brush chooses. */
  get radius() {
    return Number(this.#values.radius);
  }

  /** Parameters of `stroke`. */
  get settings() {
    const { brush, radius, opacity, color } = this.#values;
    const all = { brush, radius, opacity, color, erase: this.erases ? "1" : "" };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
  }

  get floodSettings() {
    const { color, tolerance, all_layers } = this.#values;
    return { color, tolerance: Number(tolerance), seesAllLayers: all_layers === "true" };
  }

  /** @param {Event} event */
  pressureOf(event) {
    const isPen = event instanceof PointerEvent && event.pointerType === "pen";
    if (isPen && this.#values.pressure === "true") return event.pressure;
    return this.#values.brush ? RESTING_PRESSURE : 1;
  }

  /** @param {number} factor */
  resize(factor) {
    const radius = clamp(this.radius * factor, LEAST_RADIUS, MOST_RADIUS);
    this.#set("radius", String(Number(radius.toPrecision(2))));
  }

  /** @param {string} color As #rrggbb. */
  useColor(color) {
    this.#set("color", color);
    this.#showColor();
    this.#colorChosen();
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  #set(name, value) {
    this.#values[name] = value;
    this.#refresh();
    this.#changed(name);
  }

  /** @param {string} name */
  #changed(name) {
    if (name === "brush") {
      // A MyPaint brush's own opacity is part of its character.
      this.#values.opacity = this.#values.brush ? "" : "1";
      this.#refresh();
    }
    tabStorage.set(SETTINGS_KEY, JSON.stringify(this.#values));
    this.preview();
  }

  #refresh() {
    for (const { refresh } of this.#fields) refresh();
  }

  #showColor() {
    this.#picker.value = this.#values.color;
    for (const swatch of byId("swatches").querySelectorAll("button")) {
      swatch.ariaPressed = String(swatch.value === this.#values.color);
    }
  }
}

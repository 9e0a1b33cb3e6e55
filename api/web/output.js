/** The controls for a request's options: how the file is read and written, and the executor. */

import { byId } from "./dom.js";
import { field } from "./fields.js";

/**
 * What the daemon's `info` tells of the input, and whether that is a source's picture.
 * @typedef {{format: string, type: string, frames: number, has_alpha?: boolean, isByUrl: boolean}} Input
 *
 * @typedef {import("./client.js").Param & Conditions} Option
 * @typedef {object} Conditions
 * @property {string[]} [formats] The answers that take it, if not all do.
 * @property {(input: Input) => boolean} [suits] Likewise for inputs.
 * @property {string | number | boolean} [byUrl] Its default on /img/, if that is another.
 */

const LOSSY = ["jpeg", "webp", "avif", "jxl", "auto"];

/** @type {Option[]} */
const OPTIONS = [
  {
    name: "format",
    type: "choice",
    choices: ["jpeg", "png", "webp", "avif", "jxl", "gif", "tiff", "npy", "auto"],
    unset: "as the input",
    byUrl: "auto",
    help: "auto takes the best that this browser shows.",
  },
  { name: "quality", type: "integer", min: 1, max: 100, default: 85, byUrl: 80, formats: LOSSY },
  { name: "lossless", type: "boolean", default: false, formats: ["webp", "avif", "jxl"] },
  {
    name: "tune",
    type: "choice",
    choices: ["standard", "web"],
    default: "standard",
    byUrl: "web",
    formats: ["jpeg"],
    help: "web looks as good in fewer bytes.",
  },
  {
    name: "subsampling",
    type: "choice",
    choices: ["420", "444"],
    formats: ["jpeg", "avif"],
    help: "Of the colour.",
  },
  { name: "progressive", type: "boolean", default: false, formats: ["jpeg"] },
  {
    name: "colors",
    type: "integer",
    min: 2,
    max: 256,
    formats: ["png", "gif"],
    help: "A dithered palette of so many.",
  },
  {
    name: "effort",
    type: "choice",
    choices: ["normal", "max"],
    default: "normal",
    formats: [...LOSSY, "png", "tiff"],
    help: "max spends time on a smaller file.",
  },
  {
    name: "layout",
    type: "choice",
    choices: ["hwc", "chw"],
    default: "hwc",
    formats: ["npy"],
    help: "chw has the channels first, as PyTorch does.",
  },
  {
    name: "dtype",
    type: "choice",
    choices: ["u8", "u16", "f16", "f32"],
    unset: "as the picture",
    formats: ["npy"],
    help: "The type of the array's samples.",
  },
  {
    name: "metadata",
    type: "choice",
    choices: ["none", "copyright", "all"],
    default: "none",
    byUrl: "copyright",
    help: "copyright keeps the maker and the rights, and never a position.",
  },
  {
    name: "frames",
    type: "choice",
    choices: ["first", "all"],
    default: "first",
    byUrl: "all",
    suits: ({ frames, format }) => frames > 1 && !["tiff", "heif"].includes(format),
    help: "all keeps the animation, in WebP or GIF.",
  },
  {
    name: "page",
    type: "integer",
    min: 0,
    default: 0,
    suits: ({ frames }) => frames > 1,
    help: "The frame or page to read, from 0.",
  },
  {
    name: "input_layout",
    type: "choice",
    choices: ["hwc", "chw"],
    default: "hwc",
    suits: ({ format, isByUrl }) => format === "npy" && !isByUrl,
    help: "chw reads an array that has its channels first.",
  },
  {
    name: "alpha",
    type: "boolean",
    default: true,
    suits: ({ format, has_alpha }) => has_alpha || ["npy", "tiff"].includes(format),
    help: "Without it, every channel is data, and none weights another.",
  },
  {
    name: "nodata",
    type: "number",
    min: -1e30,
    max: 1e30,
    suits: ({ type }) => type === "f32",
    help: "The value that replaces NaN and infinity.",
  },
  {
    name: "lenient",
    type: "boolean",
    default: false,
    byUrl: true,
    suits: ({ format }) => ["jpeg", "png"].includes(format),
    help: "A file that is cut off gives what is there.",
  },
  {
    name: "executor",
    type: "choice",
    suits: ({ isByUrl }) => !isByUrl,
    help: "auto takes the one that is quickest.",
  },
];

export class OutputOptions {
  /** @type {Record<string, string>} */
  #values = {};
  /** @type {Input} */
  #input = { format: "", type: "", frames: 1, isByUrl: false };
  /** @type {string[]} */
  #executors = [];
  #changed;

  /** @param {(name: string) => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Those that are set and apply. */
  get values() {
    const given = OPTIONS.filter((option) => this.#values[option.name] && this.#applies(option));
    return Object.fromEntries(given.map(({ name }) => [name, this.#values[name]]));
  }

  /** @param {Record<string, string>} values Any that is no option is passed over. */
  load(values) {
    this.#values = { ...values };
    this.#render();
  }

  /**
   * @param {Input} input
   * @param {Record<string, string>} needed The options without which it cannot be read.
   */
  fitToInput(input, needed) {
    this.#input = input;
    Object.assign(this.#values, { input_layout: "" }, needed);
    if (Number(this.#values.page) >= input.frames) this.#values.page = "";
    this.#render();
  }

  /** @param {import("./client.js").Device[]} devices */
  offer(devices) {
    this.#executors = devices.filter(({ state }) => state === "ready").map(({ id }) => id);
    this.#render();
  }

  /** @param {Option} option */
  #applies({ name, formats, suits }) {
    const { format, frames } = this.#values;
    if (name === "page" && frames === "all") return false;
    const written = format || (this.#input.isByUrl ? "auto" : "");
    return (formats?.includes(written) ?? true) && (suits?.(this.#input) ?? true);
  }

  /**
   * @param {Option} option
   * @returns {import("./client.js").Param}
   */
  #paramOf(option) {
    if (option.name === "executor") return { ...option, choices: this.#executors };
    if (option.name === "page") return { ...option, max: this.#input.frames - 1 };
    return this.#input.isByUrl ? { ...option, default: option.byUrl ?? option.default } : option;
  }

  #render() {
    const showWhatApplies = () => {
      for (const [i, option] of OPTIONS.entries()) rows[i].hidden = !this.#applies(option);
    };
    /** @param {string} name */
    const changed = (name) => {
      showWhatApplies();
      this.#changed(name);
    };
    const context = { size: { width: 1, height: 1 } };
    const rows = OPTIONS.map(
      (option) => field(this.#paramOf(option), this.#values, context, changed).row,
    );
    showWhatApplies();
    byId("output").replaceChildren(...rows);
  }
}

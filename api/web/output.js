/** The controls for a request's options: the format, how it is written, and the executor. */

import { byId } from "./dom.js";
import { field } from "./fields.js";

const FORMATS = ["jpeg", "png", "webp", "tiff", "npy"];

/**
 * The options that only some formats take.
 * @type {Record<string, string[]>}
 */
const TAKERS = {
  quality: ["jpeg", "webp"],
  tune: ["jpeg"],
  subsampling: ["jpeg"],
  progressive: ["jpeg"],
  colors: ["png"],
  effort: ["jpeg", "png", "webp", "tiff"],
};

export class OutputOptions {
  /** @type {Record<string, string>} */
  #values = {};
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Those that are set and apply. */
  get values() {
    const given = Object.entries(this.#values).filter(([, value]) => value);
    return Object.fromEntries(given.filter(([name]) => this.#applies(name)));
  }

  /** @param {string} name */
  #applies(name) {
    return TAKERS[name]?.includes(this.#values.format ?? "") ?? true;
  }

  /** @param {import("./client.js").Device[]} devices */
  offer(devices) {
    const choices = devices.filter(({ state }) => state === "ready").map(({ id }) => id);
    const params = [
      { name: "format", type: "choice", choices: FORMATS, help: "auto keeps the input's format." },
      { name: "quality", type: "integer", min: 1, max: 100, default: 85 },
      {
        name: "tune",
        type: "choice",
        choices: ["standard", "web"],
        default: "standard",
        help: "web looks as good in fewer bytes.",
      },
      { name: "subsampling", type: "choice", choices: ["420", "444"], help: "Of the colour." },
      { name: "progressive", type: "boolean", default: false },
      { name: "colors", type: "integer", min: 2, max: 256, help: "A dithered palette of so many." },
      {
        name: "effort",
        type: "choice",
        choices: ["normal", "max"],
        default: "normal",
        help: "max spends time on a smaller file.",
      },
      { name: "executor", type: "choice", choices, help: "auto takes the one that is quickest." },
    ];
    const showWhatApplies = () => {
      for (const [i, { name }] of params.entries()) rows[i].hidden = !this.#applies(name);
    };
    const changed = () => {
      showWhatApplies();
      this.#changed();
    };
    const context = { size: { width: 1, height: 1 } };
    const rows = params.map((param) => field(param, this.#values, context, changed).row);
    showWhatApplies();
    byId("output").replaceChildren(...rows);
  }
}

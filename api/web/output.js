/** The controls for a request's options: format, quality and executor. */

import { byId } from "./dom.js";
import { field } from "./fields.js";

const FORMATS = ["jpeg", "png", "webp", "tiff", "npy"];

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
    return Object.fromEntries(given.filter(([name]) => name !== "quality" || this.#isLossy));
  }

  get #isLossy() {
    return /^(jpeg|webp)$/.test(this.#values.format ?? "");
  }

  /** @param {import("./client.js").Device[]} devices */
  offer(devices) {
    const choices = devices.filter(({ state }) => state === "ready").map(({ id }) => id);
    const params = [
      { name: "format", type: "choice", choices: FORMATS, help: "auto keeps the input's format." },
      { name: "quality", type: "integer", min: 1, max: 100, default: 85 },
      { name: "executor", type: "choice", choices, help: "auto takes the one that is quickest." },
    ];
    const changed = () => {
      rows[1].hidden = !this.#isLossy;
      this.#changed();
    };
    const context = { size: { width: 1, height: 1 } };
    const rows = params.map((param) => field(param, this.#values, context, changed).row);
    rows[1].hidden = !this.#isLossy;
    byId("output").replaceChildren(...rows);
  }
}

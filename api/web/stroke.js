/** A stroke's points, gathered from the pen and handed on in pieces. */

export class Stroke {
  /** @type {number[][]} Each is x, y, pressure, and seconds since the last. */
  #points = [];
  #ended = false;
  #time = 0;
  #wake = () => {};
  #settings;

  /** @param {Record<string, unknown>} settings Parameters of `stroke`. */
  constructor(settings) {
    this.#settings = settings;
  }

  /**
   * One call that gives the pixels of all the pieces so far.
   * @returns {import("./recipes.js").Call}
   */
  get whole() {
    return { op: "stroke", ...this.#settings, points: [...this.#points] };
  }

  /**
   * @param {{x: number, y: number}} point
   * @param {number} pressure
   * @param {number} time In milliseconds.
   */
  add({ x, y }, pressure, time) {
    const seconds = this.#points.length ? Math.max(time - this.#time, 1) / 1000 : 1 / 60;
    this.#time = time;
    this.#points.push([x, y, pressure, Math.min(seconds, 1)].map((n) => Number(n.toFixed(3))));
    this.#wake();
  }

  end() {
    this.#ended = true;
    this.#wake();
  }

  /**
   * The calls that paint the stroke, from its start. Each holds all the points that have come since
   * the last, so a slow link gets longer pieces and never a backlog.
   */
  async *pieces() {
    for (let piece = 0, sent = 0, more = true; more; piece++) {
      if (sent === this.#points.length && !this.#ended) {
        await new Promise((resolve) => {
          this.#wake = () => resolve(undefined);
        });
      }
      const points = this.#points.slice(sent);
      sent += points.length;
      more = !this.#ended;
      yield { op: "stroke", ...(piece ? { piece } : this.#settings), points, more };
    }
  }
}

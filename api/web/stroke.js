/** A stroke's points, gathered from the pen and handed on in pieces. */

import { hasCode } from "./client.js";

/** @typedef {import("./recipes.js").Call} Call */

/** A piece that is too long is cut into so many. Each try may take the daemon's whole `timeout`. */
const PARTS = 8;

/**
 * @param {Record<string, unknown>} settings Only the first piece needs them.
 * @param {number} piece
 * @param {number[][]} points
 * @param {boolean} more
 * @returns {Call}
 */
function pieceOf(settings, piece, points, more) {
  return { op: "stroke", ...(piece ? { piece } : settings), points, more };
}

/**
 * Paints a finished stroke again, in one call if the daemon's limits allow. They may not, since it
 * was first painted in many.
 * @param {Call} whole
 * @param {(piece: Call) => Promise<unknown>} send
 */
export async function replayStroke({ points, ...settings }, send) {
  const all = /** @type {number[][]} */ (points);
  for (let piece = 0, sent = 0, most = all.length; sent < all.length; ) {
    const part = all.slice(sent, sent + most);
    try {
      await send(pieceOf(settings, piece, part, sent + part.length < all.length));
      sent += part.length;
      piece++;
    } catch (error) {
      if (part.length === 1 || !hasCode(error, ["timeout", "too_large"])) throw error;
      most = Math.ceil(part.length / PARTS);
    }
  }
}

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
   * @returns {Call}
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
      yield pieceOf(this.#settings, piece, points, more);
    }
  }
}

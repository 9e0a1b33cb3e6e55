/** A stack of layers in the daemon, and the canvas that mirrors it. Its work is done in order. */

import { Problem, sizeOf } from "./client.js";
import { History, withChange } from "./history.js";
import { LayerStore, PAPER } from "./layer_store.js";
import { announce, complain } from "./notices.js";

/**
 * @typedef {import("./history.js").Stack} Stack
 *
 * @typedef {object} Observer
 * @property {() => void} changed The stack, or the place in the history.
 * @property {(size: import("./client.js").Size, ms: number) => void} patched
 * @property {<T>(work: Promise<T>) => Promise<T>} watch
 */

/** After these, doing the work again from its start can succeed. */
const RECOVERABLE = ["not_found", "stroke_conflict", "unreachable"];

/**
 * The chain that lays the layers on the paper.
 * @param {Stack} stack
 */
function flattening(stack) {
  const shown = stack.filter((layer) => layer.visible);
  return shown.map(({ image, mode, opacity }) => ({ op: "blend", source: image, mode, opacity }));
}

export class Painting {
  history = new History([]);
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #waiting = 0;
  /** @type {Stack | undefined} What the canvas shows, if that is known. */
  #drawn;
  #screen;
  #observer;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Observer} observer
   */
  constructor(canvas, observer) {
    this.store = new LayerStore({ width: canvas.width, height: canvas.height });
    this.#screen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#observer = observer;
  }

  /** @param {(image: string) => Stack} firstStack Is given a blank image. */
  begin(firstStack) {
    return this.#enqueue("Cannot make the canvas", async () => {
      if (this.history.stack.length) return;
      await this.store.putPaper();
      this.history = new History(firstStack(await this.store.blank()));
    });
  }

  /**
   * @param {(stack: Stack) => Stack | Promise<Stack>} change
   * @param {string} [topic] See History.push.
   */
  edit(change, topic) {
    return this.#enqueue("The layers are unchanged", async () => {
      const stack = await this.#observer.watch(Promise.resolve(change(this.history.stack)));
      if (stack !== this.history.stack) this.history.push(stack, topic);
    });
  }

  /** @param {number} steps Negative to undo. */
  travel(steps) {
    return this.#enqueue("Cannot undo", async () => this.history.go(steps));
  }

  /**
   * The stroke goes on a duplicate of the layer. The original is the undo step, and is also what a
   * stroke that broke off starts from again.
   * @param {number} key
   * @param {import("./stroke.js").Stroke} stroke
   */
  paint(key, stroke) {
    return this.#enqueue("The stroke was not painted", async () => {
      const layer = this.history.stack.find((found) => found.key === key);
      if (!layer) return;
      await this.#redraw();
      const image = await this.store.duplicate(layer.image);
      const stack = withChange(this.history.stack, key, { image });
      const view = { image: PAPER, ops: flattening(stack) };
      this.#drawn = undefined;
      for await (const piece of stroke.pieces()) {
        await this.#observer.watch(this.#patch(image, JSON.stringify({ ops: [piece], view })));
      }
      this.#drawn = stack;
      this.history.push(stack);
      this.store.keepCopy(image);
    });
  }

  /** @param {(png: Blob) => void} take */
  flatten(take) {
    return this.#enqueue("Cannot export", async () => {
      take(await this.#observer.watch(this.#view("png").then((response) => response.blob())));
    });
  }

  /**
   * Only the last task in line redraws and tidies, so a dragged slider costs few redraws.
   * @param {string} failure
   * @param {() => Promise<void>} task
   */
  #enqueue(failure, task) {
    const { canvas } = this.#screen;
    this.#waiting++;
    canvas.ariaBusy = "true";
    this.#queue = this.#queue.then(async () => {
      await this.#persist(task).catch((error) => complain(failure, error));
      this.#observer.changed();
      if (this.#waiting === 1) {
        const redrawn = this.#persist(() => this.#redraw());
        await redrawn.catch((error) => complain("The canvas is out of date", error));
        await this.store.keepOnly(this.history.images);
      }
      canvas.ariaBusy = String(--this.#waiting > 0);
    });
    return this.#queue;
  }

  /** @param {() => Promise<void>} task */
  async #persist(task) {
    try {
      await task();
    } catch (error) {
      if (!(error instanceof Problem && RECOVERABLE.includes(error.code))) throw error;
      if (error.code === "not_found") {
        const whole = await this.#observer.watch(this.store.restore(this.history.images));
        const outcome = whole ? "it is restored" : "some of it could not be restored";
        announce(`The daemon had dropped the canvas; ${outcome}.`);
        if (!whole) this.#drawn = undefined;
      }
      await task();
    }
  }

  /** @param {string} format */
  #view(format) {
    const ops = JSON.stringify(flattening(this.history.stack));
    return this.store.call("GET", PAPER, { ops, format });
  }

  async #redraw() {
    const { stack } = this.history;
    if (this.#drawn === stack || !stack.length) return;
    await this.#observer.watch(this.#view("rgba8").then((response) => this.#draw(response)));
    this.#drawn = stack;
  }

  /**
   * @param {string} image
   * @param {string} edit
   */
  async #patch(image, edit) {
    const start = performance.now();
    const response = await this.store.call("POST", image, { format: "rgba8" }, edit);
    if (response.status === 204) return;
    await this.#draw(response);
    this.#observer.patched(sizeOf(response), performance.now() - start);
  }

  /** @param {Response} response */
  async #draw(response) {
    const samples = new Uint8ClampedArray(await response.arrayBuffer());
    const [x, y] = ["Rasterd-X", "Rasterd-Y"].map((name) => Number(response.headers.get(name)));
    this.#screen.putImageData(new ImageData(samples, sizeOf(response).width), x, y);
  }
}

/**
 * The painting's pixels on the page, shrunk by as much as the screen allows. One sheet has the
 * whole canvas; when that is too coarse, a second lies on it with the part that shows.
 */

import { sizeOf } from "./client.js";
import { chosenLayer, flattened, withLayer } from "./composition.js";
import { byId, find } from "./dom.js";
import { complain, progressOn } from "./notices.js";
import { formatSize, formatTime } from "./numbers.js";
import { inputsOf } from "./recipes.js";
import { contains, rectOf } from "./rects.js";
import { placeOn } from "./viewport.js";

/**
 * @typedef {import("./composition.js").State} State
 * @typedef {{region: import("./rects.js").Rect, step: number}} Framing
 *   A part of the canvas, and how many of its pixels across make one of the sheet's.
 */

/** CSS pixels that are fetched around the well, so that a short pan needs nothing. */
const MARGIN = 96;
const REST_MS = 300;

/**
 * @param {State} state
 * @param {Framing} framing
 */
function viewOf(state, { region, step }) {
  const view = flattened(state);
  view.ops.push({ op: "crop", ...region });
  const [width, height] = [region.width, region.height].map((side) => Math.ceil(side / step));
  if (step > 1) view.ops.push({ op: "resize", width, height, fit: "fill", filter: "box" });
  return view;
}

/** @param {number} zoom */
const stepFor = (zoom) => Math.max(1, Math.floor(1 / (zoom * devicePixelRatio)));

class Sheet {
  /** @type {Framing | undefined} */
  framing;
  /** The view that it has, as JSON; empty if that is not known. */
  shows = "";
  #loads = 0;

  /** @param {string} id */
  constructor(id) {
    this.canvas = find(id, HTMLCanvasElement);
  }

  /**
   * @param {import("./layer_store.js").LayerStore} store
   * @param {State} state
   * @param {Framing} framing
   */
  async load(store, state, framing, priority = "high") {
    const view = viewOf(state, framing);
    const load = ++this.#loads;
    if (this.shows !== JSON.stringify(view)) {
      const answer = await store.render(view, { format: "rgba8", priority });
      if (load !== this.#loads) return;
      Object.assign(this.canvas, sizeOf(answer));
      this.draw(answer);
      this.shows = JSON.stringify(view);
    }
    this.framing = framing;
    placeOn(this.canvas, framing.region);
  }

  /** @param {import("./layer_store.js").Answer} answer */
  draw(answer) {
    const pixels = new ImageData(new Uint8ClampedArray(answer.bytes), sizeOf(answer).width);
    const [x, y] = ["Rasterd-X", "Rasterd-Y"].map((name) => Number(answer.headers.get(name)));
    this.canvas.getContext("2d")?.putImageData(pixels, x, y);
    this.shows = "";
  }
}

export class Screen {
  #whole = new Sheet("whole");
  #detail = new Sheet("detail");
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #waiting = 0;
  #resting = 0;
  #painting;
  #viewport;
  #rested;
  /** Shows the progress bar during slow work. */
  watch = progressOn(byId("paint-progress"));

  /**
   * @param {import("./painting.js").Painting} painting
   * @param {import("./viewport.js").Viewport} viewport
   * @param {() => void} rested The user has paused, so other work holds up nothing.
   */
  constructor(painting, viewport, rested) {
    this.#painting = painting;
    this.#viewport = viewport;
    this.#rested = rested;
  }

  /** Catches up with the painting and the viewport. Of calls in line, only the last does work. */
  update() {
    const { state } = this.#painting;
    this.#enqueue(async () => {
      if (this.#waiting > 1 || byId("paint-view").hidden) return;
      await this.watch(this.#show(state));
      if (this.#waiting === 1) await this.#painting.tidy();
    }).catch((error) => {
      if (state === this.#painting.state) complain("The canvas is out of date", error);
    });
  }

  /**
   * Paints a stroke while it comes in, and draws the pixels that each piece changes.
   * @param {State} state As it is before the stroke.
   * @param {import("./stroke.js").Stroke} stroke
   * @param {string} image The name for the chosen layer's image afterwards.
   */
  paint(state, stroke, image) {
    const { store } = this.#painting;
    const inputs = [flattened(state), stroke.whole.mask].flatMap(inputsOf);
    const paintWhole = async () => {
      const [sheet, framing] = await this.watch(this.#show(state));
      await store.derive(image, chosenLayer(state).image, async (draft) => {
        const view = viewOf(withLayer(state, { image: draft }), framing);
        for await (const piece of stroke.pieces()) {
          await this.watch(this.#patch(sheet, draft, { ops: [piece], view }));
        }
      });
      sheet.shows = JSON.stringify(viewOf(withLayer(state, { image }), framing));
    };
    store.expect(
      image,
      this.#enqueue(() => store.using(inputs, paintWhole)),
    );
  }

  /** @param {() => Promise<void>} task */
  #enqueue(task) {
    clearTimeout(this.#resting);
    this.#waiting++;
    byId("canvas").ariaBusy = "true";
    const done = this.#queue.then(task);
    const next = () => {
      if (--this.#waiting) return;
      byId("canvas").ariaBusy = "false";
      this.#resting = setTimeout(() => this.#rest(), REST_MS);
    };
    this.#queue = done.then(next, next);
    return done;
  }

  #rest() {
    if (byId("paint-view").hidden) return;
    const { store, state } = this.#painting;
    // The whole sheet shows only for a moment, in a pan, so its failure can go untold.
    this.#whole.load(store, state, this.#overview(state), "normal").catch(() => {});
    this.#rested();
  }

  /**
   * @param {State} state
   * @returns {Framing}
   */
  #overview(state) {
    return { region: rectOf(state.size), step: stepFor(this.#viewport.fittingZoom) };
  }

  /**
   * @param {State} state
   * @returns {[Sheet, Framing]}
   */
  #choose(state) {
    const overview = this.#overview(state);
    const step = stepFor(this.#viewport.zoom);
    if (step >= overview.step) return [this.#whole, overview];
    const { framing } = this.#detail;
    const serves =
      framing?.step === step &&
      contains(overview.region, framing.region) &&
      contains(framing.region, this.#viewport.region(0));
    return [this.#detail, serves ? framing : { region: this.#viewport.region(MARGIN), step }];
  }

  /** @param {State} state */
  async #show(state) {
    const choice = this.#choose(state);
    await choice[0].load(this.#painting.store, state, choice[1]);
    if (choice[0] === this.#whole) this.#detail.canvas.hidden = true;
    return choice;
  }

  /**
   * @param {Sheet} sheet
   * @param {string} image
   * @param {object} edit
   */
  async #patch(sheet, image, edit) {
    const start = performance.now();
    const body = JSON.stringify(edit);
    const answer = await this.#painting.store.call("POST", image, { format: "rgba8" }, body);
    if (!answer.bytes.byteLength) return;
    sheet.draw(answer);
    const time = formatTime(performance.now() - start);
    byId("patch-facts").textContent = `Last patch: ${formatSize(sizeOf(answer))} in ${time}`;
  }
}

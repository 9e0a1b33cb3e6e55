/** The Paint view: joins the tools, the layers and the screen to a painting. */

import { Brush } from "./brush.js";
import { chosenLayer, MOST_LAYERS } from "./composition.js";
import { buttonById, byId, showText } from "./dom.js";
import { eraseSelection, isEmpty, liftSelection, reframe, selectedPart } from "./edits.js";
import { Layers } from "./layers.js";
import { wordsFor } from "./notices.js";
import { formatCount, formatSize } from "./numbers.js";
import { Painting } from "./painting.js";
import { PaintingFiles, unsizedState } from "./painting_files.js";
import { Pen } from "./pen.js";
import { rectOf } from "./rects.js";
import { Screen } from "./screen.js";
import { Tools } from "./tools.js";
import { placeOn, Viewport } from "./viewport.js";

const ZOOM_STEP = Math.SQRT2;
const RADIUS_STEP = 1.25;

export class PaintView {
  /** @type {Promise<void> | undefined} */
  #resumed;
  #painting = new Painting(unsizedState(), {
    changed: () => this.#render(),
    kept: showKeeping,
    daemonAway(isAway) {
      byId("daemon-away").hidden = !isAway;
    },
  });
  #viewport = new Viewport(byId("canvas"), () => this.#showZoom());
  #screen = new Screen(this.#painting, this.#viewport, () => {
    this.#layers.updateThumbnails();
    this.#painting.compact();
  });
  #files = new PaintingFiles(this.#painting, this.#screen, () => this.#pen.lift());
  #layers;
  #brush;
  /** @type {Tools} */
  #tools;
  /** @type {Pen} */
  #pen;

  /** @param {import("./client.js").Abilities} abilities */
  constructor({ ops, brushes }) {
    const [painting, viewport] = [this.#painting, this.#viewport];
    this.#layers = new Layers(painting, ops);
    this.#brush = new Brush(
      brushes,
      () => this.#tools.current === "eraser" && this.#tools.choose("brush"),
    );
    this.#tools = new Tools({ painting, viewport, screen: this.#screen, brush: this.#brush });
    this.#pen = new Pen(viewport, this.#tools);

    byId("undo").onclick = () => painting.travel(-1);
    byId("redo").onclick = () => painting.travel(1);
    byId("zoom-in").onclick = () => viewport.zoomTo(viewport.zoom * ZOOM_STEP);
    byId("zoom-out").onclick = () => viewport.zoomTo(viewport.zoom / ZOOM_STEP);
    byId("zoom-actual").onclick = () => viewport.zoomTo(1);
    byId("zoom-fit").onclick = () => viewport.fit();
    this.#offerSelection();
    for (const button of document.querySelectorAll("dialog [data-closes]")) {
      button.addEventListener("click", () => button.closest("dialog")?.close());
    }
    // A stroke ends before anything else changes the painting.
    byId("paint-view").addEventListener(
      "click",
      (event) => event.target !== byId("canvas") && this.#pen.lift(),
      true,
    );
    addEventListener("keydown", (event) => this.#takeShortcut(event));
    addEventListener("beforeunload", (event) => {
      this.#pen.lift();
      if (!painting.isKept) event.preventDefault();
    });
  }

  enter() {
    this.#resumed ??= this.#screen.watch(this.#painting.sync());
    this.#brush.preview();
    return this.#resumed.then(() => {
      byId("paint-view").inert = false;
      this.#render();
    });
  }

  /** @param {File} file */
  async open(file) {
    await this.#resumed;
    return this.#files.open(file, false);
  }

  #offerSelection() {
    const painting = this.#painting;
    /** @type {Record<string, (state: import("./composition.js").State) => typeof state>} */
    const edits = {
      erase: (state) => eraseSelection(state, painting.recipes),
      lift: (state) => liftSelection(state, painting.recipes),
      crop: (state) => reframe(state, state.selection ?? rectOf(state.size)),
      none: (state) => ({ ...state, selection: undefined }),
    };
    for (const [name, edit] of Object.entries(edits)) {
      byId(`selection-${name}`).onclick = () => {
        painting.edit(edit(painting.state));
        if (name === "lift") this.#tools.choose("move");
        byId("canvas").focus({ preventScroll: true });
      };
    }
  }

  /** A view that is out of sight has no size to fit the canvas to. */
  get #isShown() {
    return !byId("paint-view").inert && !byId("paint-view").hidden;
  }

  #render() {
    if (!this.#isShown) return;
    const { state } = this.#painting;
    const { size, selection } = state;
    buttonById("undo").disabled = !this.#painting.canGo(-1);
    buttonById("redo").disabled = !this.#painting.canGo(1);
    byId("paint-invitation").hidden = !isEmpty(state);
    byId("canvas-size").textContent = formatSize(size);
    placeOn(byId("paper"), rectOf(size));
    placeOn(byId("layer-outline"), chosenLayer(state).bounds);
    placeOn(byId("selection"), selection);
    byId("selection-bar").hidden = !selection;
    byId("selection-size").textContent = selection ? formatSize(selection) : "";
    const isClosed = !selectedPart(state) || !chosenLayer(state).visible;
    buttonById("selection-erase").disabled = isClosed;
    buttonById("selection-lift").disabled = isClosed || state.layers.length >= MOST_LAYERS;
    this.#layers.render();
    this.#viewport.frame(size);
    this.#screen.update();
  }

  #showZoom() {
    if (!this.#isShown) return;
    const percent = 100 * this.#viewport.zoom;
    byId("zoom-actual").textContent =
      `${formatCount(percent < 10 ? percent : Math.round(percent))}%`;
    this.#screen.update();
  }

  /** @param {KeyboardEvent} event */
  #takeShortcut(event) {
    const target = /** @type {Element} */ (event.target);
    const isTyping = target.closest("dialog, [type=number], [type=text]");
    if (!this.#isShown || isTyping || event.altKey) return;
    const key = event.key.toUpperCase();
    const press = (/** @type {string} */ id) => () => byId(id).click();
    const { state } = this.#painting;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      "Control+Z": press(event.shiftKey ? "redo" : "undo"),
      "Control+Y": press("redo"),
      "Control+A": () => {
        this.#pen.lift();
        this.#painting.edit({ ...this.#painting.state, selection: rectOf(state.size) });
      },
      "+": press("zoom-in"),
      "=": press("zoom-in"),
      "-": press("zoom-out"),
      0: press("zoom-fit"),
      1: press("zoom-actual"),
      "[": () => this.#brush.resize(1 / RADIUS_STEP),
      "]": () => this.#brush.resize(RADIUS_STEP),
      DELETE: press("selection-erase"),
      BACKSPACE: press("selection-erase"),
      ESCAPE: state.selection && press("selection-none"),
    };
    const hasControl = event.ctrlKey || event.metaKey;
    if (!hasControl && target.closest("select")) return;
    const action = actions[hasControl ? `Control+${key}` : key];
    if (action) {
      event.preventDefault();
      action();
    } else if (!hasControl) {
      this.#tools.chooseByKey(key);
    }
  }
}

/** @param {unknown} [error] Why the journal cannot take the painting. */
function showKeeping(error) {
  const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
  const reason = isFull ? "its storage is full" : wordsFor(error).replace(/\.$/, "");
  const words = `This browser cannot keep your latest changes (${reason}). Export as OpenRaster before you leave.`;
  showText(byId("not-kept"), error ? words : "");
}

/** Starting a painting, bringing pictures into it, and exporting it. */

import { flattened, newLayer, newState } from "./composition.js";
import { byId, find } from "./dom.js";
import { addPicture, reframe } from "./edits.js";
import { chooseFile, saveFile } from "./files.js";
import { blobOf, jsonOf } from "./layer_store.js";
import { announce, clearNotices, complain } from "./notices.js";
import { formatSize } from "./numbers.js";
import { isOpenRaster, readOpenRaster, writeOpenRaster } from "./openraster.js";
import { centered, contains, rectOf } from "./rects.js";
import { warningsOf } from "./warnings.js";

/** @typedef {import("./composition.js").State} State */

const LANDSCAPE = { width: 1200, height: 800 };
const PORTRAIT = { width: 720, height: 800 };

/** What there is to draw on until a picture or the user gives a size. */
export const unsizedState = () => newState(innerWidth < 600 ? PORTRAIT : LANDSCAPE, false);

/** @type {Record<string, {name: string, options: Record<string, string>, change?: Partial<State>}>} */
const FLAT_FILES = {
  png: { name: "painting.png", options: { format: "png" } },
  transparent: { name: "painting.png", options: { format: "png" }, change: { hasPaper: false } },
  jpeg: { name: "painting.jpg", options: { format: "jpeg", quality: "92" } },
};

/**
 * Gives nothing if the boxes are left empty.
 * @param {string} title
 * @param {import("./client.js").Size | undefined} size To start from; with one, a size is required.
 * @param {(size?: import("./client.js").Size) => void} take
 */
function askForSize(title, size, take) {
  const [width, height] = ["size-width", "size-height"].map((id) => find(id, HTMLInputElement));
  width.value = String(size?.width ?? "");
  height.value = String(size?.height ?? "");
  const form = byId("size-form");
  const demandBoth = () => {
    width.required = height.required = Boolean(size || width.value || height.value);
  };
  demandBoth();
  form.oninput = demandBoth;
  form.onsubmit = () =>
    take(width.value ? { width: width.valueAsNumber, height: height.valueAsNumber } : undefined);
  byId("size-title").textContent = title;
  byId("size-new-hint").hidden = Boolean(size);
  byId("size-change-hint").hidden = !size;
  find("size-dialog", HTMLDialogElement).showModal();
}

export class PaintingFiles {
  #painting;
  #screen;
  #liftPen;

  /**
   * @param {import("./painting.js").Painting} painting
   * @param {import("./screen.js").Screen} screen
   * @param {() => void} liftPen A file may be ready in the middle of a stroke.
   */
  constructor(painting, screen, liftPen) {
    this.#liftPen = liftPen;
    this.#painting = painting;
    this.#screen = screen;
    byId("new-painting").onclick = () =>
      askForSize("New painting", undefined, (size) =>
        painting.edit(size ? newState(size, true) : unsizedState()),
      );
    byId("canvas-size").onclick = () =>
      askForSize("Canvas size", painting.state.size, (size = painting.state.size) =>
        painting.edit(reframe(painting.state, centered(size, painting.state.size))),
      );
    byId("open-painting").onclick = () => chooseFile((file) => this.open(file, true));
    byId("add-picture").onclick = () =>
      chooseFile((file) => this.#attempt(file, () => this.#addPicture(file, false)));
    const dialog = find("export-dialog", HTMLDialogElement);
    byId("export").onclick = () => dialog.showModal();
    for (const button of byId("export-list").querySelectorAll("button")) {
      button.onclick = () => {
        dialog.close();
        screen.watch(this.#export(button.value)).catch((error) => complain("Cannot export", error));
      };
    }
  }

  /**
   * An OpenRaster file takes the painting's place, and a picture does so if it `replaces`.
   * @param {File} file
   * @param {boolean} replaces
   */
  open(file, replaces) {
    return this.#attempt(file, () =>
      isOpenRaster(file) ? this.#openLayers(file) : this.#addPicture(file, replaces),
    );
  }

  /**
   * @param {File} file
   * @param {() => Promise<void>} read
   */
  #attempt(file, read) {
    clearNotices();
    return this.#screen.watch(read()).catch((error) => complain(`Cannot open ${file.name}`, error));
  }

  /**
   * @param {State} state
   * @param {string} remark
   */
  #take(state, remark) {
    this.#painting.edit(state);
    if (remark) announce(remark);
  }

  /** @param {File} file */
  async #openLayers(file) {
    const { state, remark } = await readOpenRaster(file, this.#painting);
    this.#liftPen();
    this.#take(state, remark);
  }

  /**
   * @param {File} file
   * @param {boolean} replaces
   */
  async #addPicture(file, replaces) {
    const { image, answer } = await this.#painting.store.upload(file);
    this.#liftPen();
    const bounds = rectOf(jsonOf(answer));
    const picture = newLayer(file.name, bounds, image);
    const state = addPicture(replaces ? unsizedState() : this.#painting.state, picture);
    const overhang = contains(rectOf(state.size), bounds)
      ? ""
      : `At ${formatSize(bounds)}, it reaches past the canvas. Move it, or change the canvas's size.`;
    this.#take(state, `${overhang} ${warningsOf(answer)}`.trim());
  }

  /** @param {string} kind */
  async #export(kind) {
    const { state, store } = this.#painting;
    if (kind === "ora") {
      const response = await writeOpenRaster(state, store);
      saveFile(await response.blob(), "painting.ora");
      if (warningsOf(response))
        announce("OpenRaster lacks one of the layers' modes, which was not kept.");
    } else {
      const { name, options, change } = FLAT_FILES[kind];
      saveFile(blobOf(await store.render(flattened({ ...state, ...change }), options)), name);
    }
  }
}

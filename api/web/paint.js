/** The Paint view: joins the pen, the brush and the layers to a painting in the daemon. */

import { Brush } from "./brush.js";
import { buttonById, byId, find } from "./dom.js";
import { saveFile } from "./files.js";
import { Layers } from "./layers.js";
import { announce, progressOn } from "./notices.js";
import { formatSize, formatTime } from "./numbers.js";
import { Painting } from "./painting.js";
import { attachPen } from "./pen.js";
import { Stroke } from "./stroke.js";

const LANDSCAPE = { width: 1200, height: 800 };
const PORTRAIT = { width: 720, height: 800 };

export class PaintView {
  /** @type {import("./history.js").Stack | undefined} */
  #exported;
  #painting;
  #layers;
  #brush;
  #pen;

  /** @param {import("./client.js").Abilities} abilities */
  constructor({ ops, brushes }) {
    const size = innerWidth < 600 ? PORTRAIT : LANDSCAPE;
    const canvas = Object.assign(find("canvas", HTMLCanvasElement), size);
    byId("canvas-area").style.setProperty("--aspect", String(size.width / size.height));
    this.#painting = new Painting(canvas, {
      changed: () => this.#render(),
      patched(patch, ms) {
        byId("patch-facts").textContent = `Last patch: ${formatSize(patch)} in ${formatTime(ms)}`;
      },
      watch: progressOn(byId("paint-progress")),
    });
    this.#layers = new Layers(this.#painting, ops);
    this.#brush = new Brush(brushes);
    this.#pen = attachPen(canvas, this.#brush, () => this.#beginStroke());

    byId("undo").onclick = () => this.#travel(-1);
    byId("redo").onclick = () => this.#travel(1);
    byId("clear").onclick = () => this.#clear();
    byId("export").onclick = () => this.#export();
    addEventListener("keydown", (event) => this.#takeShortcut(event));
    addEventListener("beforeunload", (event) => this.#isUnsaved && event.preventDefault());
    addEventListener("pagehide", () => this.#stack.length && this.#painting.store.discard());
  }

  enter() {
    this.#painting.begin((image) => [this.#layers.newLayer(image)]);
    this.#brush.preview();
  }

  /** @param {File} file */
  open(file) {
    return this.#layers.addPicture(file);
  }

  get #stack() {
    return this.#painting.history.stack;
  }

  get #isUnsaved() {
    return this.#painting.history.canGo(-1) && this.#stack !== this.#exported;
  }

  #render() {
    const { history } = this.#painting;
    buttonById("undo").disabled = !history.canGo(-1);
    buttonById("redo").disabled = !history.canGo(1);
    if (history.canGo(-1)) byId("paint-invitation").hidden = true;
    this.#layers.render();
  }

  #beginStroke() {
    const layer = this.#layers.chosen;
    if (!layer) this.enter();
    else if (!layer.visible) announce(`${layer.name} is hidden. Show it to paint on it.`);
    if (!layer?.visible) return undefined;
    byId("paint-invitation").hidden = true;
    const stroke = new Stroke(this.#brush.settings);
    this.#painting.paint(layer.key, stroke);
    return stroke;
  }

  /** @param {number} steps */
  #travel(steps) {
    this.#pen.lift();
    this.#painting.travel(steps);
  }

  #clear() {
    this.#painting.edit(async () => [this.#layers.newLayer(await this.#painting.store.blank())]);
  }

  #export() {
    this.#painting.flatten((png) => {
      saveFile(png, "painting.png");
      this.#exported = this.#stack;
    });
  }

  /** @param {KeyboardEvent} event */
  #takeShortcut(event) {
    const target = /** @type {Element} */ (event.target);
    if (byId("paint-view").hidden || target.closest("dialog, [type=number]")) return;
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z" && key !== "y") return;
      event.preventDefault();
      this.#travel(key === "y" || event.shiftKey ? 1 : -1);
    } else if ((key === "b" || key === "e") && !event.altKey && !target.closest("select")) {
      this.#brush.erase(key === "e");
    }
  }
}

/** The list of layers, and the controls of the chosen one. */

import { chosenLayer, MOST_LAYERS, withLayer } from "./composition.js";
import { buttonById, byId, find, iconButton, make, replaceRows, showBlob } from "./dom.js";
import { addLayer, canMerge, mergeDown, removeLayer, swapLayers } from "./edits.js";
import { field } from "./fields.js";
import { keepLatest } from "./latest.js";
import { blobOf } from "./layer_store.js";

/** @typedef {import("./composition.js").Layer} Layer */

const THUMBNAIL = { op: "resize", width: 108, height: 72, filter: "box", enlarge: false };

export class Layers {
  /** @type {import("./chain.js").Values} */
  #values = {};
  /** @type {Map<string, HTMLImageElement>} By the layer's key. */
  #thumbnails = new Map();
  #name = find("layer-name", HTMLInputElement);
  #painting;
  #fields;
  /** Whatever stops a thumbnail also stops the canvas, which tells of it. */
  updateThumbnails = keepLatest(
    () => this.#drawThumbnails(),
    () => {},
  );

  /**
   * @param {import("./painting.js").Painting} painting
   * @param {import("./client.js").Op[]} ops
   */
  constructor(painting, ops) {
    this.#painting = painting;
    const params = ops.find((op) => op.name === "blend")?.params ?? [];
    this.#fields = params
      .filter(({ name }) => name === "mode" || name === "opacity")
      .map((param) => field(param, this.#values, painting.state, (name) => this.#set(name)));
    byId("layer-fields").append(...this.#fields.map(({ row }) => row));
    byId("add-layer").onclick = () => painting.edit(addLayer(painting.state));
    byId("merge").onclick = () => painting.edit(mergeDown(painting.state, painting.recipes));
    this.#name.oninput = () => {
      const name = this.#name.value.trim();
      if (name) painting.edit(withLayer(painting.state, { name }), "name");
    };
    this.#name.onblur = () => this.#showChosen();
  }

  render() {
    const { state } = this.#painting;
    for (const [key, thumbnail] of this.#thumbnails) {
      if (state.layers.some((layer) => layer.key === key)) continue;
      URL.revokeObjectURL(thumbnail.src);
      this.#thumbnails.delete(key);
    }
    const rows = state.layers.map((layer, index) => this.#row(layer, index));
    replaceRows(byId("layers"), [this.#paperRow(), ...rows].reverse(), byId("add-layer"));
    const isFull = state.layers.length >= MOST_LAYERS;
    buttonById("add-layer").disabled = buttonById("add-picture").disabled = isFull;
    buttonById("merge").disabled = !canMerge(state);
    this.#showChosen();
  }

  /** A box that is being typed in is left alone. */
  #showChosen() {
    const { name, mode, opacity } = chosenLayer(this.#painting.state);
    if (!this.#name.matches(":focus")) this.#name.value = name;
    Object.assign(this.#values, { mode, opacity: String(opacity) });
    for (const { row, refresh } of this.#fields) {
      if (!row.querySelector("[type=number]:focus")) refresh();
    }
  }

  /** @param {string} name */
  #set(name) {
    if (byId("layer-fields").querySelector(":invalid")) return;
    const value = this.#values[name];
    const change = name === "mode" ? { mode: value } : { opacity: Number(value || 1) };
    this.#painting.edit(withLayer(this.#painting.state, change), name);
  }

  async #drawThumbnails() {
    const { state, store } = this.#painting;
    for (const { key, image } of state.layers) {
      const thumbnail = this.#thumbnails.get(key);
      if (!thumbnail || thumbnail.dataset.image === image) continue;
      const answer = await store.render({ image, ops: [THUMBNAIL] }, { priority: "normal" });
      showBlob(thumbnail, blobOf(answer));
      thumbnail.dataset.image = image;
    }
  }

  /**
   * @param {Layer} layer
   * @param {number} index
   */
  #row(layer, index) {
    const painting = this.#painting;
    const { state } = painting;
    const { key, name, visible } = layer;
    const thumbnail = this.#thumbnails.get(key) ?? make("img", { alt: "" });
    this.#thumbnails.set(key, thumbnail);
    const facts = visible ? `${layer.mode} · ${Math.round(100 * layer.opacity)}%` : "hidden";
    const attributes = { class: "choose", "aria-current": key === state.chosen };
    const choose = make("button", attributes, ...caption(name, facts, thumbnail));
    choose.onclick = () => (key === state.chosen ? undefined : painting.choose(key));
    choose.ondblclick = () => this.#name.select();
    const swap = (/** @type {number} */ to) => () => painting.edit(swapLayers(state, index, to));
    const count = state.layers.length;
    return make(
      "li",
      { class: "layer", "data-key": key },
      choose,
      eye(name, visible, () => painting.edit(withLayer(state, { visible: !visible }, key))),
      iconButton("up", `Move ${name} up`, swap(index + 1), index + 1 < count),
      iconButton("down", `Move ${name} down`, swap(index - 1), index > 0),
      iconButton(
        "close",
        `Remove ${name}`,
        () => painting.edit(removeLayer(state, key)),
        count > 1,
      ),
    );
  }

  #paperRow() {
    const { state } = this.#painting;
    const { hasPaper } = state;
    return make(
      "li",
      { class: "paper", "data-key": "paper" },
      make("span", { class: "choose" }, ...caption("Paper", hasPaper ? "white" : "hidden")),
      eye("the paper", hasPaper, () => this.#painting.edit({ ...state, hasPaper: !hasPaper })),
    );
  }
}

/**
 * @param {string} name
 * @param {string} facts
 * @param {HTMLElement[]} picture
 */
const caption = (name, facts, ...picture) => [
  make("span", { class: "thumbnail" }, ...picture),
  make("span", {}, make("span", {}, name), make("span", { class: "muted" }, facts)),
];

/**
 * @param {string} name
 * @param {boolean} visible
 * @param {() => void} toggle
 */
const eye = (name, visible, toggle) =>
  iconButton(visible ? "eye" : "eye-shut", `${visible ? "Hide" : "Show"} ${name}`, toggle);

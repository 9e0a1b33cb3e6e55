/** The list of layers, and the controls of the chosen one. */

import { buttonById, byId, iconButton, make, replaceRows, showBlob } from "./dom.js";
import { field } from "./fields.js";
import { chooseFile } from "./files.js";
import { withChange } from "./history.js";

/**
 * @typedef {import("./history.js").Layer} Layer
 * @typedef {import("./history.js").Stack} Stack
 */

const MOST_LAYERS = 12;

export class Layers {
  #chosenKey = 0;
  #made = 0;
  /** Changes of mode or opacity that wait their turn. */
  #settling = 0;
  /** @type {import("./chain.js").Values} */
  #values = {};
  /** @type {Map<string, HTMLElement>} By image. */
  #thumbnails = new Map();
  #painting;
  #fields;

  /**
   * @param {import("./painting.js").Painting} painting
   * @param {import("./client.js").Op[]} ops
   */
  constructor(painting, ops) {
    this.#painting = painting;
    const params = ops.find((op) => op.name === "blend")?.params ?? [];
    this.#fields = params
      .filter(({ name }) => name === "mode" || name === "opacity")
      .map((param) => field(param, this.#values, painting.store, (name) => this.#set(name)));
    byId("layer-fields").append(...this.#fields.map(({ row }) => row));
    byId("add-layer").onclick = () => this.#add(() => painting.store.blank());
    byId("add-picture").onclick = () => chooseFile((file) => this.addPicture(file));
  }

  /** @returns {Layer | undefined} */
  get chosen() {
    const { stack } = this.#painting.history;
    return stack.find(({ key }) => key === this.#chosenKey) ?? stack.at(-1);
  }

  /**
   * @param {string} image
   * @param {string} [name]
   * @returns {Layer}
   */
  newLayer(image, name) {
    const key = ++this.#made;
    this.#chosenKey = key;
    return { key, name: name ?? `Layer ${key}`, image, mode: "normal", opacity: 1, visible: true };
  }

  /** @param {File} file */
  addPicture(file) {
    return this.#add(() => this.#painting.store.upload(file), file.name);
  }

  render() {
    const { stack, images } = this.#painting.history;
    for (const [image, thumbnail] of this.#thumbnails) {
      if (images.has(image)) continue;
      URL.revokeObjectURL(thumbnail.querySelector("img")?.src ?? "");
      this.#thumbnails.delete(image);
    }
    const rows = stack.map((layer, index) => this.#row(layer, index, stack.length));
    replaceRows(byId("layers"), rows.reverse(), byId("add-layer"));
    const isClosed = !stack.length || stack.length >= MOST_LAYERS;
    buttonById("add-layer").disabled = buttonById("add-picture").disabled = isClosed;

    // A control that is in use may be ahead of the painting.
    Object.assign(this.#values, {
      mode: this.chosen?.mode,
      opacity: `${this.chosen?.opacity ?? 1}`,
    });
    for (const { row, refresh } of this.#fields) {
      if (this.#settling === 0 && !row.querySelector("[type=number]:focus")) refresh();
    }
  }

  /** @param {string} name */
  #set(name) {
    const key = this.chosen?.key ?? 0;
    const value = this.#values[name];
    const change = name === "mode" ? { mode: value } : { opacity: Number(value || 1) };
    if (byId("layer-fields").querySelector(":invalid")) return;
    this.#settling++;
    const apply = (/** @type {Stack} */ stack) => {
      this.#settling--;
      return withChange(stack, key, change);
    };
    this.#painting.edit(apply, `${name} of ${key}`);
  }

  /**
   * The new layer goes above the chosen one.
   * @param {() => Promise<string>} makeImage
   * @param {string} [name]
   */
  #add(makeImage, name) {
    return this.#painting.edit(async (stack) => {
      if (stack.length >= MOST_LAYERS) throw new Error(`this page keeps to ${MOST_LAYERS} of them`);
      const place = stack.findIndex(({ key }) => key === this.chosen?.key) + 1;
      const layer = this.newLayer(await makeImage(), name);
      return [...stack.slice(0, place), layer, ...stack.slice(place)];
    });
  }

  /** @param {string} image */
  #thumbnail(image) {
    const known = this.#thumbnails.get(image);
    if (known) return known;
    const thumbnail = make("span", { class: "thumbnail" });
    this.#thumbnails.set(image, thumbnail);
    this.#painting.store.copyOf(image).then(
      (copy) => copy && showBlob(thumbnail.appendChild(make("img", { alt: "" })), copy),
      () => this.#thumbnails.delete(image),
    );
    return thumbnail;
  }

  /**
   * @param {Layer} layer
   * @param {number} index
   * @param {number} count
   */
  #row(layer, index, count) {
    const { key, name, visible } = layer;
    const facts = visible ? `${layer.mode} · ${Math.round(100 * layer.opacity)}%` : "hidden";
    const choose = make(
      "button",
      { class: "choose", "aria-current": layer === this.chosen },
      this.#thumbnail(layer.image),
      make("span", {}, make("span", {}, name), make("span", { class: "muted" }, facts)),
    );
    choose.onclick = () => {
      this.#chosenKey = key;
      this.render();
    };
    /** @param {(stack: Stack) => Stack} change */
    const editing = (change) => () => this.#painting.edit(change);
    const toggle = editing((stack) => withChange(stack, key, { visible: !visible }));
    const remove = editing((stack) =>
      stack.length > 1 ? stack.filter((other) => other.key !== key) : stack,
    );
    return make(
      "li",
      { class: "layer", "data-key": key },
      choose,
      iconButton(visible ? "eye" : "eye-shut", `${visible ? "Hide" : "Show"} ${name}`, toggle),
      iconButton(
        "up",
        `Move ${name} up`,
        editing((stack) => moved(stack, key, 1)),
        index + 1 < count,
      ),
      iconButton(
        "down",
        `Move ${name} down`,
        editing((stack) => moved(stack, key, -1)),
        index > 0,
      ),
      iconButton("close", `Remove ${name}`, remove, count > 1),
    );
  }
}

/**
 * @param {Stack} stack
 * @param {number} key
 * @param {number} by
 */
function moved(stack, key, by) {
  const from = stack.findIndex((layer) => layer.key === key);
  if (!stack[from] || !stack[from + by]) return stack;
  return Object.assign([...stack], { [from]: stack[from + by], [from + by]: stack[from] });
}

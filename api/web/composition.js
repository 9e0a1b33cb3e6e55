/** One state of a painting, as plain values that are never changed: its canvas and its layers. */

import { blank, uniqueName } from "./recipes.js";
import { rectOf } from "./rects.js";

/**
 * @typedef {object} Layer
 * @property {string} key
 * @property {string} name
 * @property {string} image Its name in the daemon, which no other layer of the state has.
 * @property {import("./rects.js").Rect} bounds They may reach past the canvas.
 * @property {string} mode
 * @property {number} opacity
 * @property {boolean} visible
 *
 * @typedef {object} State
 * @property {import("./client.js").Size} size
 * @property {boolean} isSized Whether the user or a picture has set the size.
 * @property {boolean} hasPaper Whether white lies under the layers.
 * @property {Layer[]} layers Bottom first; at least one.
 * @property {string} chosen A layer's key.
 * @property {import("./rects.js").Rect} [selection] It lies inside the canvas.
 */

/** A view takes an operation for each, and stays well within the default `max-ops`. */
export const MOST_LAYERS = 32;

/**
 * @param {string} name
 * @param {import("./rects.js").Rect} bounds
 * @param {string} [image] Without one, the layer is empty.
 * @returns {Layer}
 */
export function newLayer(name, bounds, image) {
  const key = uniqueName();
  image ??= `${blank(bounds, "transparent")}-${key}`;
  return { key, name, image, bounds, mode: "normal", opacity: 1, visible: true };
}

/**
 * @param {import("./client.js").Size} size
 * @param {boolean} isSized
 * @returns {State}
 */
export function newState(size, isSized, layers = [newLayer("Layer 1", rectOf(size))]) {
  return { size, isSized, hasPaper: true, layers, chosen: layers[layers.length - 1].key };
}

/**
 * The chosen layer's index.
 * @param {State} state
 */
export const placeOfChosen = ({ layers, chosen }) => layers.findIndex(({ key }) => key === chosen);

/** @param {State} state */
export const chosenLayer = (state) => state.layers[placeOfChosen(state)];

/**
 * @param {State} state
 * @param {Partial<Layer>} change
 * @returns {State}
 */
export const withLayer = (state, change, key = state.chosen) => ({
  ...state,
  layers: state.layers.map((layer) => (layer.key === key ? { ...layer, ...change } : layer)),
});

/**
 * @param {Layer} layer
 * @returns {import("./recipes.js").Call}
 */
export function blending({ image, mode, opacity, bounds: { x, y } }) {
  return { op: "blend", source: image, mode, opacity, x, y };
}

/**
 * The image that the layers lie on.
 * @param {State} state
 */
export const groundOf = ({ size, hasPaper }) => blank(size, hasPaper ? "white" : "transparent");

/** @param {State} state */
export const imagesOf = (state) => [groundOf(state), ...state.layers.map(({ image }) => image)];

/**
 * @param {State} state
 * @returns {import("./recipes.js").View}
 */
export const flattened = (state) => ({
  image: groundOf(state),
  ops: state.layers.filter((layer) => layer.visible).map(blending),
});

/** What can be done to a painting. Each gives the next state, and adds the recipes that it needs. */

import {
  blending,
  chosenLayer,
  MOST_LAYERS,
  newLayer,
  newState,
  placeOfChosen,
  withLayer,
} from "./composition.js";
import { blank, readBlank } from "./recipes.js";
import { centered, contains, intersection, rectOf, relativeTo, shifted, union } from "./rects.js";

/**
 * @typedef {import("./composition.js").Layer} Layer
 * @typedef {import("./composition.js").State} State
 * @typedef {import("./recipes.js").Recipes} Recipes
 * @typedef {import("./rects.js").Rect} Rect
 */

/** @param {State} state */
export const isEmpty = ({ layers }) => layers.every(({ image }) => readBlank(image));

/**
 * The new layer goes above the chosen one.
 * @param {State} state
 * @param {Layer} layer
 * @returns {State}
 */
function insert(state, layer) {
  if (state.layers.length >= MOST_LAYERS)
    throw new Error(`a painting has ${MOST_LAYERS} layers at most`);
  const layers = [...state.layers];
  layers.splice(placeOfChosen(state) + 1, 0, layer);
  return { ...state, layers, chosen: layer.key };
}

/** @param {State} state */
function nextName({ layers }) {
  const numbers = layers.map(({ name }) => Number(name.match(/^Layer (\d+)$/)?.[1] ?? 0));
  return `Layer ${Math.max(layers.length, ...numbers) + 1}`;
}

/** @param {State} state */
export const addLayer = (state) => insert(state, newLayer(nextName(state), rectOf(state.size)));

/**
 * The first picture sets the canvas's size, but never cuts what is painted. Others lie in the middle.
 * @param {State} state
 * @param {Layer} picture
 * @returns {State}
 */
export function addPicture(state, picture) {
  const { width, height } = isEmpty(state)
    ? picture.bounds
    : union(picture.bounds, rectOf(state.size));
  if (state.isSized)
    return insert(state, { ...picture, bounds: centered(picture.bounds, state.size) });
  if (isEmpty(state))
    return { ...newState({ width, height }, true, [picture]), hasPaper: state.hasPaper };
  return addPicture(reframe(state, centered({ width, height }, state.size)), picture);
}

/**
 * Makes this rectangle the canvas. The layers keep what lies outside it.
 * @param {State} state
 * @param {Rect} frame
 * @returns {State}
 */
export function reframe(state, frame) {
  const layers = state.layers.map((layer) => ({
    ...layer,
    bounds: relativeTo(layer.bounds, frame),
  }));
  const size = { width: frame.width, height: frame.height };
  return { ...state, size, isSized: true, layers, selection: undefined };
}

/**
 * @param {State} state
 * @param {string} key
 * @returns {State}
 */
export function removeLayer(state, key) {
  const place = state.layers.findIndex((layer) => layer.key === key);
  const layers = state.layers.filter((layer) => layer.key !== key);
  const chosen = key === state.chosen ? layers[Math.max(place - 1, 0)].key : state.chosen;
  return { ...state, layers, chosen };
}

/**
 * @param {State} state
 * @param {number} from
 * @param {number} to
 * @returns {State}
 */
export function swapLayers(state, from, to) {
  const { layers } = state;
  return {
    ...state,
    layers: Object.assign([...layers], { [from]: layers[to], [to]: layers[from] }),
  };
}

/**
 * Moves the chosen layer, as far as some of it stays on the canvas.
 * @param {State} state
 * @param {number} across
 * @param {number} down
 */
export function moveLayer(state, across, down) {
  const { bounds } = chosenLayer(state);
  const moved = shifted(bounds, across, down);
  const isOn = (/** @type {Rect} */ rect) => intersection(rect, rectOf(state.size));
  return (across || down) && (isOn(moved) || !isOn(bounds))
    ? withLayer(state, { bounds: moved })
    : state;
}

/**
 * The layers, each at its opacity, as they lie within these bounds.
 * @param {Layer[]} layers
 * @param {Rect} bounds
 */
function stackOf(layers, bounds) {
  const ops = layers.map((layer) =>
    blending({ ...layer, bounds: relativeTo(layer.bounds, bounds) }),
  );
  return { image: blank(bounds, "transparent"), ops };
}

/** @param {State} state */
export function canMerge(state) {
  return chosenLayer(state).visible && Boolean(state.layers[placeOfChosen(state) - 1]?.visible);
}

/**
 * Merges the chosen layer into the one below, whose name and mode stay.
 * @param {State} state
 * @param {Recipes} recipes
 */
export function mergeDown(state, recipes) {
  const [lower, upper] = state.layers.slice(placeOfChosen(state) - 1);
  const bounds = union(lower.bounds, upper.bounds);
  const image = recipes.add(stackOf([{ ...lower, mode: "normal" }, upper], bounds));
  return withLayer(removeLayer(state, upper.key), { image, bounds, opacity: 1 });
}

/**
 * Grows the chosen layer until it covers the canvas, so that paint can go anywhere.
 * @param {State} state
 * @param {Recipes} recipes
 */
export function coverCanvas(state, recipes) {
  const layer = chosenLayer(state);
  if (contains(layer.bounds, rectOf(state.size))) return state;
  const bounds = union(layer.bounds, rectOf(state.size));
  const image = recipes.add(stackOf([{ ...layer, mode: "normal", opacity: 1 }], bounds));
  return withLayer(state, { image, bounds });
}

/**
 * The selection, as a mask for the chosen layer, which must cover the canvas.
 * @param {State} state
 * @returns {import("./recipes.js").View | undefined}
 */
export function selectionMask(state) {
  if (!state.selection) return undefined;
  const { x: left, y: top } = relativeTo(state.selection, chosenLayer(state).bounds);
  const ops = [
    { op: "convert", channels: 1 },
    { op: "pad", left, top, color: "black" },
  ];
  return { image: blank(state.selection, "white"), ops };
}

/**
 * Runs an operation on the chosen layer.
 * @param {State} state
 * @param {Recipes} recipes
 * @param {import("./recipes.js").Call} call
 * @param {string} [name] For the new image.
 */
export function apply(state, recipes, call, name) {
  const image = recipes.add({ image: chosenLayer(state).image, ops: [call] }, name);
  return withLayer(state, { image });
}

/**
 * @param {State} state
 * @param {Recipes} recipes
 * @param {Rect} seed One pixel.
 * @param {{color: string, tolerance: number, seesAllLayers: boolean}} settings
 */
export function flood(state, recipes, seed, { seesAllLayers, ...settings }) {
  if (!contains(state.selection ?? rectOf(state.size), seed)) return state;
  const grown = coverCanvas(state, recipes);
  const { bounds } = chosenLayer(grown);
  const { x, y } = relativeTo(seed, bounds);
  const visible = state.layers.filter((layer) => layer.visible);
  const source = seesAllLayers ? stackOf(visible, bounds) : undefined;
  const mask = selectionMask(grown);
  return apply(grown, recipes, { op: "flood", x, y, ...settings, source, mask });
}

/**
 * The part of the chosen layer that is selected.
 * @param {State} state
 */
export const selectedPart = (state) =>
  state.selection && intersection(state.selection, chosenLayer(state).bounds);

/**
 * @param {State} state
 * @param {Recipes} recipes
 */
export function eraseSelection(state, recipes) {
  const part = selectedPart(state);
  if (!part) return state;
  const { x, y } = relativeTo(part, chosenLayer(state).bounds);
  return apply(state, recipes, {
    op: "blend",
    source: blank(part, "white"),
    mode: "dst-out",
    x,
    y,
  });
}

/**
 * Cuts what is selected out of the chosen layer, into a layer of its own.
 * @param {State} state
 * @param {Recipes} recipes
 * @returns {State}
 */
export function liftSelection(state, recipes) {
  const part = selectedPart(state);
  if (!part) return state;
  const { image, bounds, mode, opacity } = chosenLayer(state);
  const cut = recipes.add({ image, ops: [{ op: "crop", ...relativeTo(part, bounds) }] });
  const layer = { ...newLayer(nextName(state), part, cut), mode, opacity };
  return { ...insert(eraseSelection(state, recipes), layer), selection: undefined };
}

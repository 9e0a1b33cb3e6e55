/** A painting to and from an OpenRaster file. The daemon reads and writes the file. */

import { request, sizeOf } from "./client.js";
import { blending, groundOf, MOST_LAYERS, newLayer, newState } from "./composition.js";
import { blank, inputsOf, uniqueName } from "./recipes.js";
import { contains, rectOf } from "./rects.js";
import { warningsOf } from "./warnings.js";

/**
 * @typedef {import("./composition.js").State} State
 *
 * @typedef {{source: string | Group, mode: string, opacity: number, x: number, y: number}} Step
 * @typedef {{image: string, ops: Step[]}} Group
 * @typedef {{name: string, title: string, visible: boolean, mode?: string, opacity?: number}} Entry
 *   That of a hidden step has its true mode and opacity.
 * @typedef {Group & {layers: Entry[], groups: Entry[]}} Stack
 */

const PAPER = "Paper";
const NO_GROUPS = "This page has no groups, so each was opened or merged.";
const READING_WARNINGS = {
  incomplete: "Text, filters and other layers that are not whole pictures are missing.",
  "option-ignored": "A mode, a group or a name could not be kept, so it may look different.",
};

/** @param {File} file */
export const isOpenRaster = (file) => /\.ora$/i.test(file.name);

/**
 * @param {State} state
 * @param {import("./layer_store.js").LayerStore} store
 */
export function writeOpenRaster(state, store) {
  const paper = newLayer(PAPER, rectOf(state.size), groundOf(state));
  const layers = state.hasPaper ? [paper, ...state.layers] : state.layers;
  const stack = {
    image: blank(state.size, "transparent"),
    ops: layers.map(blending),
    layers: layers.map(({ image, name, visible }) => ({ name: image, title: name, visible })),
  };
  const options = { method: "POST", query: { format: "ora" }, body: JSON.stringify(stack) };
  return store.using(inputsOf(stack), (group) => request(group, options));
}

/**
 * The steps of a stack, with each group either opened, if that changes no pixel, or left as one.
 * @param {Step[]} steps
 * @param {Map<string, Entry>} entries By name.
 * @returns {(Step & Entry)[]}
 */
function ungroup(steps, entries) {
  return steps.flatMap((bare) => {
    const { source } = bare;
    const name = typeof source === "string" ? source : source.image;
    const step = { name, title: name, visible: true, ...bare, ...entries.get(name) };
    if (typeof source === "string") return step;
    const inner = ungroup(source.ops, entries);
    if (step.opacity < 1 || [step, ...inner].some(({ mode }) => mode !== "normal")) return step;
    return inner.map((child) => {
      const visible = child.visible && step.visible;
      return { ...child, visible, x: child.x + step.x, y: child.y + step.y };
    });
  });
}

/**
 * @param {string} group
 * @param {string | Group} source
 * @param {{op: string}[]} more Calls that follow the source's own.
 */
function view(group, source, ...more) {
  const { image, ops } = typeof source === "string" ? { image: source, ops: [] } : source;
  return request(`${group}/${image}`, { query: { ops: JSON.stringify([...ops, ...more]) } });
}

/**
 * Whether this bottom layer is the paper as it was exported, and has not been painted on since.
 * @param {string} group
 * @param {Step & Entry} step
 * @param {import("./client.js").Size} size Of the canvas.
 */
async function isPaper(group, { source, title, visible, mode, opacity, x, y }, size) {
  if (title !== PAPER || !visible || mode !== "normal" || opacity < 1) return false;
  const { width, height } = await (await view(group, source, { op: "info" })).json();
  if (!contains({ x, y, width, height }, rectOf(size))) return false;
  /** @type {{channels: {min: number}[]}} */
  const { channels } = await (await view(group, source, { op: "stats" })).json();
  return channels.every(({ min }) => min === 255);
}

/**
 * Has the daemon unpack the file into a group of its own, and takes each layer from there as a PNG.
 * @param {File} file
 */
async function unpack(file) {
  const group = `v1/images/page-${uniqueName()}`;
  const response = await request(group, { method: "PUT", body: file });
  try {
    /** @type {Stack} */
    const stack = await response.json();
    const { width, height } = await (await view(group, stack.image, { op: "info" })).json();
    const size = { width, height };
    const entries = new Map([...stack.layers, ...stack.groups].map((entry) => [entry.name, entry]));
    const steps = ungroup(stack.ops, entries);
    const hasPaper = steps.length > 0 && (await isPaper(group, steps[0], size));
    if (hasPaper) steps.shift();
    if (steps.length > MOST_LAYERS) {
      throw new Error(`it has ${steps.length} layers, and a painting has ${MOST_LAYERS} at most`);
    }
    const pictures = [];
    for (const step of steps) {
      const picture = await view(group, step.source);
      pictures.push({ ...step, ...sizeOf(picture), png: await picture.blob() });
    }
    const grouping = stack.groups.length ? NO_GROUPS : "";
    const remark = `${grouping} ${warningsOf(response, READING_WARNINGS)}`.trim();
    return { size, hasPaper, pictures, remark };
  } finally {
    // The painting's own copies may need this room.
    await request(group, { method: "DELETE", unattended: true }).catch(() => {});
  }
}

/**
 * @param {File} file
 * @param {import("./painting.js").Painting} painting It gets the recipes of the layers.
 * @returns {Promise<{state: State, remark: string}>}
 */
export async function readOpenRaster(file, { store, recipes }) {
  const { size, hasPaper, pictures, remark } = await store.using([], () => unpack(file));
  // Nothing waits from here on, since recipes that no state needs may be freed.
  const layers = pictures.map(({ title, png, x, y, width, height, mode, opacity, visible }) => {
    const layer = newLayer(title || "Layer", { x, y, width, height }, recipes.add(png));
    return { ...layer, mode, opacity, visible };
  });
  const state = newState(size, true, layers.length ? layers : undefined);
  return { state: { ...state, hasPaper }, remark };
}

/** The states of a painting, for undo and redo. A history is a value, and is never changed. */

import { imagesOf } from "./composition.js";

/**
 * @typedef {import("./composition.js").State} State
 * @typedef {{states: State[], place: number}} History
 */

const UNDO_STEPS = 40;

/**
 * @param {History} history
 * @param {number} steps Negative to undo.
 */
export const canGo = ({ states, place }, steps) => place + steps in states;

/**
 * @param {History} history
 * @param {State} state
 * @returns {History}
 */
export function pushed({ states, place }, state) {
  const earlier = states.slice(0, place + 1).slice(-UNDO_STEPS);
  return { states: [...earlier, state], place: earlier.length };
}

/**
 * With another present state, and no new step.
 * @param {History} history
 * @param {State} state
 * @returns {History}
 */
export function amended({ states, place }, state) {
  return { states: Object.assign([...states], { [place]: state }), place };
}

/**
 * Undone to before the last step that brought in this image.
 * @param {History} history
 * @param {string} image
 * @returns {History}
 */
export function before({ states, place }, image) {
  const has = states.slice(0, place + 1).map((state) => imagesOf(state).includes(image));
  const step = has.map((is, index) => is && !has[index - 1]).lastIndexOf(true);
  return { states, place: step > 0 ? step - 1 : place };
}

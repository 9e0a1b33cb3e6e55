/** The states of a painting, for undo and redo. */

/**
 * @typedef {object} Layer
 * @property {number} key
 * @property {string} name
 * @property {string} image Its name in the daemon.
 * @property {string} mode
 * @property {number} opacity
 * @property {boolean} visible
 *
 * @typedef {readonly Readonly<Layer>[]} Stack Bottom first.
 */

const UNDO_STEPS = 40;
const SAME_CHANGE_MS = 1000;

export class History {
  /** @type {Stack[]} */
  #stacks;
  #place = 0;
  #last = { topic: "", time: 0 };

  /** @param {Stack} stack */
  constructor(stack) {
    this.#stacks = [stack];
  }

  get stack() {
    return this.#stacks[this.#place];
  }

  /** Those that any state needs. */
  get images() {
    return new Set(this.#stacks.flat().map((layer) => layer.image));
  }

  /** @param {number} steps Negative to undo. */
  canGo(steps) {
    return this.#place + steps in this.#stacks;
  }

  /** @param {number} steps */
  go(steps) {
    if (this.canGo(steps)) this.#place += steps;
    this.#last.topic = "";
  }

  /**
   * @param {Stack} stack
   * @param {string} topic Quick changes of one topic, such as a slider's, are undone together.
   */
  push(stack, topic = "") {
    const time = performance.now();
    const merges = topic && topic === this.#last.topic && time - this.#last.time < SAME_CHANGE_MS;
    const earlier = this.#stacks.slice(0, this.#place + (merges ? 0 : 1));
    this.#stacks = [...earlier.slice(-UNDO_STEPS), stack];
    this.#place = this.#stacks.length - 1;
    this.#last = { topic, time };
  }
}

/**
 * @param {Stack} stack
 * @param {number} key
 * @param {Partial<Layer>} change
 */
export const withChange = (stack, key, change) =>
  stack.map((layer) => (layer.key === key ? { ...layer, ...change } : layer));

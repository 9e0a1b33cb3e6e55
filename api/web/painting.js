/**
 * A painting and its history. A change takes effect at once and goes into the browser's journal;
 * the daemon and the screen catch up.
 */

import { imagesOf } from "./composition.js";
import { amended, before, canGo, pushed } from "./history.js";
import { Journal } from "./journal.js";
import { keepLatest } from "./latest.js";
import { blobOf, LayerStore } from "./layer_store.js";
import { announce, complain } from "./notices.js";
import { Recipes } from "./recipes.js";

/**
 * @typedef {import("./composition.js").State} State
 * @typedef {import("./history.js").History} History
 *
 * @typedef {object} Observer
 * @property {() => void} changed The state, or the place in the history.
 * @property {(error?: unknown) => void} kept The journal has the painting, or cannot take it.
 * @property {(isAway: boolean) => void} daemonAway
 */

/** Past this many recipes, an image that undo cannot go behind is kept as a file instead. */
const LONGEST_REPLAY = 40;

export class Painting {
  recipes = new Recipes();
  /** @type {History} */
  #history;
  /** @type {History} The last that needs no writing. */
  #kept;
  /** @type {unknown} */
  #topic;
  #mayCompact = true;
  #journal = new Journal(() => this.sync());
  #observer;
  /** Takes in what the journal has, and writes what it lacks. */
  sync = keepLatest(
    () => this.#sync(),
    (error) => this.#observer.kept(error ?? "the browser gave no reason"),
  );

  /**
   * @param {State} state Stands until the journal gives another.
   * @param {Observer} observer
   */
  constructor(state, observer) {
    this.#history = this.#kept = { states: [state], place: 0 };
    this.#observer = observer;
    this.store = new LayerStore(this.recipes, observer.daemonAway);
  }

  get state() {
    return this.#history.states[this.#history.place];
  }

  get isKept() {
    return this.#kept === this.#history;
  }

  /** @param {number} steps Negative to undo. */
  canGo(steps) {
    return canGo(this.#history, steps);
  }

  /** @param {number} steps Negative to undo. */
  travel(steps) {
    if (this.canGo(steps)) this.#set({ ...this.#history, place: this.#history.place + steps });
  }

  /** @param {string} key A layer's. */
  choose(key) {
    this.#set(amended(this.#history, { ...this.state, chosen: key }));
  }

  /**
   * Makes an undo step, and undoes it if the daemon refuses to make its images.
   * @param {State} state
   * @param {unknown} [topic] Changes of one topic in a row, such as a slider's, are one step.
   */
  edit(state, topic) {
    const known = imagesOf(this.state);
    this.note(state, topic);
    for (const image of imagesOf(state).filter((image) => !known.includes(image))) {
      this.store
        .using([image], async () => {})
        .catch((error) => {
          this.#set(before(this.#history, image));
          complain("The change is undone", error);
        });
    }
  }

  /**
   * As `edit`, but asks nothing of the daemon.
   * @param {State} state
   * @param {unknown} [topic]
   */
  note(state, topic) {
    if (state === this.state) return;
    const goesOn = topic && topic === this.#topic;
    this.#set((goesOn ? amended : pushed)(this.#history, state), topic);
  }

  /** Frees what no state needs. */
  async tidy() {
    const images = this.#history.states.flatMap(imagesOf);
    const needed = this.recipes.behind([...images, ...this.store.inUse]);
    for (const image of this.recipes.keys()) if (!needed.has(image)) this.recipes.delete(image);
    await this.store.keepOnly(images);
  }

  /** Bounds the time that it takes to put the painting back. */
  async compact() {
    const oldest = imagesOf(this.#history.states[0]);
    const image = oldest.find((image) => this.recipes.behind([image]).size > LONGEST_REPLAY);
    if (!image || !this.#mayCompact) return;
    this.#mayCompact = false;
    try {
      const file = blobOf(await this.store.render({ image, ops: [] }, { priority: "normal" }));
      await this.#journal.replace(image, file);
      this.recipes.set(image, file);
      this.#mayCompact = true;
    } catch {
      // The recipes still hold everything, in less room.
    }
  }

  /**
   * @param {History} history
   * @param {unknown} [topic]
   */
  #set(history, topic) {
    this.#history = history;
    this.#topic = topic;
    this.sync();
    this.#observer.changed();
  }

  async #sync() {
    const news = await this.#journal.readNews();
    if (news) this.#adopt(news.history, news.recipes);
    const history = this.#history;
    if (history !== this.#kept) {
      const needed = this.recipes.behind(history.states.flatMap(imagesOf));
      if (await this.#journal.write(history, needed)) this.#kept = history;
      else this.sync();
    }
    this.#observer.kept();
  }

  /**
   * @param {History} history
   * @param {[string, import("./recipes.js").Recipe][]} recipes
   */
  #adopt(history, recipes) {
    for (const [image, recipe] of recipes) this.recipes.set(image, recipe);
    if (!this.isKept) announce("Another tab changed the painting too. Undo shows what it made.");
    this.#history = this.isKept ? history : pushed(history, this.state);
    this.#kept = history;
    this.#topic = undefined;
    this.#observer.changed();
  }
}

/**
 * A painting's images in the daemon. Each is made from its recipe when it is first needed, and again
 * if the daemon has lost it. While the daemon is away, work waits for it.
 */

import { hasCode, request, requestJson, unreachable } from "./client.js";
import { inputsOf, readBlank, uniqueName } from "./recipes.js";
import { browserStorage } from "./storage.js";
import { replayStroke } from "./stroke.js";

/** @typedef {{headers: Headers, bytes: ArrayBuffer}} Answer */

const GROUP_KEY = "rasterd-group";
const RETRY_MS = 500;
const MOST_REPAIRS = 3;
const AWAY = ["unreachable", "draining", "overloaded"];
const REPAIRABLE = ["not_found", "stroke_conflict", "store_full"];
const READING = { ops: "srgb,convert(type=u8,channels=4)" };

export class LayerStore {
  /** @type {Set<string> | undefined} What the daemon is thought to have. */
  #present;
  /** @type {Map<string, Promise<unknown>>} */
  #making = new Map();
  /** @type {Set<string[]>} The images of each piece of work under way. */
  #inUse = new Set();
  #group;
  #recipes;
  #isAway;

  /**
   * @param {import("./recipes.js").Recipes} recipes
   * @param {(isAway: boolean) => void} isAway Hears whether the daemon answers.
   */
  constructor(recipes, isAway) {
    this.#recipes = recipes;
    this.#isAway = isAway;
    this.#group = `v1/images/page-${browserStorage.get(GROUP_KEY) ?? newGroup()}`;
  }

  get inUse() {
    return [...this.#inUse].flat();
  }

  /**
   * @param {string} method
   * @param {string} image
   * @param {Record<string, string>} query
   * @param {BodyInit} [body]
   * @returns {Promise<Answer>}
   */
  async call(method, image, query, body) {
    const options = { method, query: { priority: "high", ...query }, body };
    const response = await request(`${this.#group}/${image}`, { ...options, cache: "no-store" });
    const bytes = await response.arrayBuffer().catch(() => Promise.reject(unreachable()));
    return { headers: response.headers, bytes };
  }

  /**
   * @param {import("./recipes.js").View} view
   * @param {Record<string, string>} options
   */
  render(view, options = {}) {
    const query = { ...options, ops: JSON.stringify(view.ops) };
    return this.using(inputsOf(view), () => this.call("GET", view.image, query));
  }

  /**
   * Does work that needs these images, from its start again if need be.
   * @template T
   * @param {string[]} images
   * @param {(group: string) => Promise<T>} work
   * @returns {Promise<T>}
   */
  async using(images, work) {
    this.#inUse.add(images);
    try {
      for (let repairs = 0; ; repairs++) {
        this.#present ??= await this.#patiently(() => this.#list());
        for (const image of images) await this.#provide(image);
        try {
          return await this.#patiently(() => work(this.#group));
        } catch (error) {
          if (!hasCode(error, REPAIRABLE) || repairs === MOST_REPAIRS) throw error;
          this.#present = await this.#patiently(() => this.#list());
          // Undo steps make room: they can be made again.
          if (hasCode(error, ["store_full"])) await this.keepOnly([]);
        }
      }
    } finally {
      this.#inUse.delete(images);
    }
  }

  /**
   * Stores a file at once, since only the daemon can tell its size.
   * @param {Blob} file
   */
  async upload(file) {
    const image = uniqueName();
    const answer = await this.using([], () => this.call("PUT", image, READING, file));
    this.#present?.add(this.#recipes.add(file, image));
    return { image, answer };
  }

  /**
   * Makes an image by editing a copy of another, which shares its pixels. The copy gets the name
   * only when it is finished, so no name in the daemon ever stands for half a stroke.
   * @param {string} image
   * @param {string} from
   * @param {(draft: string) => Promise<unknown>} edit
   */
  async derive(image, from, edit) {
    const draft = uniqueName();
    const using = [draft];
    this.#inUse.add(using);
    try {
      await this.call("PUT", draft, { from });
      await edit(draft);
      await this.call("PUT", image, { from: draft });
      this.#present?.add(image);
    } finally {
      this.#inUse.delete(using);
      this.#present?.add(draft);
    }
  }

  /**
   * Has whoever needs the image wait for work that makes it. If that fails, the recipe is used.
   * @param {string} image
   * @param {Promise<unknown>} work
   */
  expect(image, work) {
    const ended = () => this.#making.delete(image);
    this.#making.set(image, work.then(ended, ended));
  }

  /**
   * Deletes every image but these and those in use.
   * @param {string[]} images
   */
  async keepOnly(images) {
    for (const image of this.#present ?? []) {
      if (images.includes(image) || this.inUse.includes(image)) continue;
      this.#present?.delete(image);
      const deleted = request(`${this.#group}/${image}`, { method: "DELETE", unattended: true });
      await deleted.catch(() => {}); // The next listing shows what is left.
    }
  }

  async #list() {
    /** @type {{images: {name: string}[]}} */
    const { images } = await requestJson(this.#group, { cache: "no-store" }).catch((error) =>
      hasCode(error, ["not_found"]) ? { images: [] } : Promise.reject(error),
    );
    return new Set(images.map(({ name }) => name));
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   */
  async #patiently(work) {
    for (;;) {
      const result = work();
      const isAway = await result.then(
        () => false,
        (error) => hasCode(error, AWAY),
      );
      this.#isAway(isAway);
      if (!isAway) return result;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /** @param {string} image */
  async #provide(image) {
    while (this.#making.has(image)) await this.#making.get(image);
    if (this.#present?.has(image)) return;
    const recipe = this.#recipes.get(image);
    const made = this.using(inputsOf(recipe), () => this.#make(image, recipe));
    this.expect(image, made);
    await made;
  }

  /**
   * @param {string} image
   * @param {import("./recipes.js").Recipe | undefined} recipe
   */
  async #make(image, recipe) {
    if (recipe instanceof Blob) {
      await this.call("PUT", image, READING, recipe);
    } else if (recipe) {
      await this.derive(image, recipe.image, (draft) => this.#run(draft, recipe.ops));
    } else {
      await this.call("PUT", image, { ...readBlank(image), type: "u8" });
    }
    this.#present?.add(image);
  }

  /**
   * @param {string} image
   * @param {import("./recipes.js").Call[]} ops
   */
  #run(image, ops) {
    const send = (/** @type {typeof ops} */ chain) =>
      this.call("POST", image, {}, JSON.stringify(chain));
    const isStroke = ops.length === 1 && ops[0].op === "stroke";
    return isStroke ? replayStroke(ops[0], (piece) => send([piece])) : send(ops);
  }
}

/** @param {Answer} answer */
export const jsonOf = ({ bytes }) => JSON.parse(new TextDecoder().decode(bytes));

/** @param {Answer} answer */
export const blobOf = ({ headers, bytes }) =>
  new Blob([bytes], { type: headers.get("Content-Type") ?? "" });

/** One for each browser, so that a reload or another tab finds the images that are there. */
function newGroup() {
  const name = uniqueName();
  browserStorage.set(GROUP_KEY, name);
  return name;
}

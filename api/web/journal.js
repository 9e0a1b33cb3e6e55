/** The painting as the browser keeps it, in IndexedDB. All tabs of the page share it. */

import { uniqueName } from "./recipes.js";

/**
 * @typedef {import("./history.js").History} History
 * @typedef {import("./recipes.js").Recipe} Recipe
 */

const NAME = "rasterd-painting";
const VERSION = 1;
const STORES = ["painting", "recipes"];

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
const resultOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

export class Journal {
  /** @type {IDBDatabase | undefined} */
  #database;
  /** @type {unknown} Of what this tab last read or wrote. */
  #revision;
  #otherTabs = new BroadcastChannel(NAME);

  /** @param {() => void} changedElsewhere */
  constructor(changedElsewhere) {
    this.#otherTabs.onmessage = changedElsewhere;
  }

  /**
   * Gives the painting, unless there is none, or this tab has it already.
   * @returns {Promise<{history: History, recipes: [string, Recipe][]} | undefined>}
   */
  readNews() {
    return this.#transact("readonly", async (painting, recipes) => {
      const revision = await resultOf(painting.get("revision"));
      if (revision === this.#revision || !revision) return undefined;
      const history = await resultOf(painting.get("history"));
      const names = await resultOf(recipes.getAllKeys());
      const values = await resultOf(recipes.getAll());
      this.#revision = revision;
      return { history, recipes: names.map((name, index) => [String(name), values[index]]) };
    });
  }

  /**
   * Writes all of it or nothing. Gives false if there is news to read first.
   * @param {History} history
   * @param {Map<string, Recipe>} needed
   */
  async write(history, needed) {
    const next = await this.#transact("readwrite", async (painting, recipes) => {
      const revision = await resultOf(painting.get("revision"));
      // There is none at first, or once the user has cleared the site's data.
      if (revision && revision !== this.#revision) return undefined;
      const kept = new Set((await resultOf(recipes.getAllKeys())).map(String));
      for (const name of kept) if (!needed.has(name)) recipes.delete(name);
      for (const [name, recipe] of needed) if (!kept.has(name)) recipes.put(recipe, name);
      painting.put(history, "history");
      const fresh = uniqueName();
      painting.put(fresh, "revision");
      return fresh;
    });
    if (!next) return false;
    this.#revision = next;
    this.#otherTabs.postMessage(null);
    return true;
  }

  /**
   * Gives an image another recipe for the same pixels.
   * @param {string} image
   * @param {Recipe} recipe
   */
  replace(image, recipe) {
    return this.#transact("readwrite", (_, recipes) => resultOf(recipes.put(recipe, image)));
  }

  async #open() {
    const request = indexedDB.open(NAME, VERSION);
    request.onupgradeneeded = () => STORES.map((name) => request.result.createObjectStore(name));
    const database = await resultOf(request);
    database.onclose = database.onversionchange = () => {
      database.close();
      this.#database = undefined;
    };
    return database;
  }

  /**
   * Settles once the transaction has, since a full quota shows only then.
   * @template T
   * @param {IDBTransactionMode} mode
   * @param {(painting: IDBObjectStore, recipes: IDBObjectStore) => Promise<T>} work
   */
  async #transact(mode, work) {
    this.#database ??= await this.#open();
    const transaction = this.#database.transaction(STORES, mode);
    const ended = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    const [painting, recipes] = STORES.map((name) => transaction.objectStore(name));
    const [result] = await Promise.all([work(painting, recipes), ended]);
    return result;
  }
}

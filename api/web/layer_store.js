/**
 * A painting's images in the daemon. None is changed once its stroke has ended, so a name stands
 * for fixed pixels. The daemon forgets a group that lies idle, so each also has a PNG copy here.
 */

import { request, requestJson } from "./client.js";

export const PAPER = "paper";

export class LayerStore {
  /** @type {Map<string, Promise<Blob | undefined>>} */
  #copies = new Map();
  #made = 0;
  #group = `v1/images/page-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

  /** @param {import("./client.js").Size} size */
  constructor(size) {
    this.size = size;
  }

  /**
   * @param {string} method
   * @param {string} image
   * @param {Record<string, string>} query
   * @param {BodyInit} [body]
   */
  call(method, image, query, body) {
    const options = { method, query: { priority: "high", ...query }, body };
    return request(`${this.#group}/${image}`, { ...options, cache: "no-store" });
  }

  /** @param {string} image */
  #putBlank(image) {
    const { width, height } = this.size;
    const color = image === PAPER ? "white" : "transparent";
    return this.call("PUT", image, { width: `${width}`, height: `${height}`, type: "u8", color });
  }

  /** @param {(image: string) => Promise<unknown>} put */
  async #create(put) {
    const image = `image${++this.#made}`;
    await put(image);
    this.#copies.set(image, Promise.resolve(undefined));
    return image;
  }

  putPaper() {
    return this.#putBlank(PAPER);
  }

  blank() {
    return this.#create((image) => this.#putBlank(image));
  }

  /**
   * It shares the original's pixels until they are painted over, so it costs next to nothing.
   * @param {string} from
   */
  duplicate(from) {
    return this.#create((image) => this.call("PUT", image, { from }));
  }

  /** @param {File} file */
  async upload(file) {
    const { width, height } = this.size;
    const ops = `resize(width=${width},height=${height},fit=cover),srgb,convert(type=u8,channels=4)`;
    const image = await this.#create((name) => this.call("PUT", name, { ops }, file));
    this.keepCopy(image);
    return image;
  }

  /**
   * Fetches the PNG copy in the background.
   * @param {string} image
   */
  keepCopy(image) {
    const copy = this.call("GET", image, { priority: "normal" }).then((answer) => answer.blob());
    this.#copies.set(image, copy);
    copy.catch(() => {}); // It matters only to whoever needs the copy.
  }

  /**
   * Gives nothing for a blank image, and fails if the copy could not be fetched.
   * @param {string} image
   */
  async copyOf(image) {
    return this.#copies.get(image);
  }

  /**
   * Deletes every image but these.
   * @param {Set<string>} used
   */
  async keepOnly(used) {
    for (const [image, copy] of this.#copies) {
      if (used.has(image)) continue;
      this.#copies.delete(image);
      await copy.catch(() => {});
      // What cannot be deleted now goes with its group.
      await request(`${this.#group}/${image}`, { method: "DELETE", unattended: true }).catch(
        () => {},
      );
    }
  }

  /**
   * Puts back those of these images that the daemon no longer has.
   * @param {Set<string>} used
   * @returns {Promise<boolean>} Whether every one had its copy.
   */
  async restore(used) {
    /** @type {{images: {name: string}[]}} */
    const { images } = await requestJson(this.#group).catch(() => ({ images: [] }));
    let whole = true;
    for (const image of [PAPER, ...used]) {
      if (images.some(({ name }) => name === image)) continue;
      const copy = await this.copyOf(image).catch(() => {
        whole = false;
      });
      await (copy ? this.call("PUT", image, {}, copy) : this.#putBlank(image));
    }
    return whole;
  }

  /** Frees the daemon's memory. The request outlives the page. */
  discard() {
    request(this.#group, { method: "DELETE", keepalive: true, unattended: true }).catch(() => {});
  }
}

/** Telling the user what went wrong, and that work is going on. */

import { byId, iconButton, make } from "./dom.js";

const NOTICE_MS = 6000;
const PATIENCE_MS = 300;

/** @param {unknown} error */
export const wordsFor = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} text
 * @param {string} kind
 */
function post(text, kind) {
  const dismiss = iconButton("close", "Dismiss", () => notice.remove());
  const notice = make("div", { class: `notice ${kind}` }, make("span", {}, text), dismiss);
  byId("notices").replaceChildren(notice);
  return notice;
}

/** @param {string} text */
export function announce(text) {
  const notice = post(text, "");
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/**
 * An error stays until it is dismissed or replaced.
 * @param {string} what
 * @param {unknown} error
 */
export function complain(what, error) {
  post(`${what}: ${wordsFor(error)}`, "problem");
}

export const clearNotices = () => byId("notices").replaceChildren();

/**
 * Gives a function that watches work. Its view is marked busy meanwhile, and once the work has
 * lasted long enough to be noticed, the bar shows and counts the seconds.
 * @param {HTMLElement} bar
 */
export function progressOn(bar) {
  let running = 0;
  let timer = 0;
  /**
   * @template T
   * @param {Promise<T>} work
   */
  async function watch(work) {
    if (running++ === 0) {
      const start = performance.now();
      bar.parentElement?.setAttribute("aria-busy", "true");
      timer = setInterval(() => {
        const seconds = Math.floor((performance.now() - start) / 1000);
        bar.replaceChildren(seconds ? make("span", {}, `Working for ${seconds} s`) : "");
        bar.hidden = false;
      }, PATIENCE_MS);
    }
    try {
      return await work;
    } finally {
      if (--running === 0) {
        clearInterval(timer);
        bar.hidden = true;
        bar.parentElement?.setAttribute("aria-busy", "false");
      }
    }
  }
  return watch;
}

/** What an answer had to leave out, in words. */

import { byId, showText } from "./dom.js";

/** @type {Record<string, string>} */
const SENTENCES = {
  "frames-dropped": "Only the first frame is kept. WebP and GIF with frames=all keep them all.",
  "pages-dropped": "Only the first page was read; the option page chooses another.",
  "bands-dropped": "Some of the file's bands were left out.",
  clipped: "Some values were out of range, and were clipped.",
  incomplete: "The file is cut off, so part of the picture is missing.",
  "option-ignored": "An option has no effect on this answer.",
};

/**
 * @param {{headers: Headers}} [response]
 * @param {Record<string, string>} own Sentences for the tokens that mean something else here.
 */
export function warningsOf(response, own = {}) {
  const tokens = response?.headers.get("Rasterd-Warning")?.split(/,\s*/) ?? [];
  return tokens.map((token) => own[token] ?? SENTENCES[token] ?? token).join(" ");
}

/** @param {Response} [response] Without one, the warnings are taken away. */
export const showWarnings = (response) => showText(byId("warnings"), warningsOf(response));

/** A job on a source's picture, as an <img> element that lets the browser choose a size. */

import { writeQuery } from "./address.js";
import { givenValues, writeChain } from "./chain.js";
import { ROOT } from "./client.js";

/**
 * @typedef {import("./chain.js").Step} Step
 * @typedef {import("./client.js").Size} Size
 * @typedef {{query: Record<string, string>, descriptor: string}} Candidate
 */

const WIDTHS = [320, 640, 960, 1280, 1920, 2560];
const FALLBACK_WIDTH = 1280;

/** These give much the same picture at any size, so they may follow the resize, which is quicker. */
const ANY_SIZE = /^(adjust|convert|flatten|flip|grayscale|invert|sharpen|srgb|threshold)$/;

/** @type {Record<string, string | undefined>} What /img/ calls the parameters of a first resize. */
const SHORT_NAMES = { width: "w", height: "h", fit: "fit", gravity: "gravity" };

/** @param {Step[]} steps */
const suitsAnySize = (steps) => steps.every(({ op }) => ANY_SIZE.test(op.name));

/**
 * @param {Step[]} steps
 * @returns {Record<string, string>}
 */
const opsOf = (steps) => (steps.length ? { ops: writeChain(steps) } : {});

/**
 * A chain that begins by naming its size is shown at that size, on plain and on dense screens.
 * @param {Step[]} steps
 * @returns {Candidate[] | undefined}
 */
function byDensity([first, ...rest]) {
  if (first?.op.name !== "resize" || !suitsAnySize(rest)) return undefined;
  const given = givenValues(first).filter(([name]) => name !== "enlarge");
  if (!given.every(([name]) => SHORT_NAMES[name])) return undefined;
  const box = Object.fromEntries(given.map(([name, value]) => [SHORT_NAMES[name], value]));
  return [
    { query: { ...box, ...opsOf(rest) }, descriptor: "1x" },
    { query: { ...box, dpr: "2", ...opsOf(rest) }, descriptor: "2x" },
  ];
}

/**
 * Any other comes in several widths. Its coordinates are the whole picture's, so it is scaled last.
 * @param {Step[]} steps
 * @param {number} fullWidth
 * @returns {Candidate[]}
 */
function byWidth(steps, fullWidth) {
  const widest = Math.min(fullWidth, Math.max(...WIDTHS));
  return [...WIDTHS.filter((width) => width < widest), widest].map((width) => ({
    descriptor: `${width}w`,
    query:
      width === fullWidth
        ? opsOf(steps)
        : suitsAnySize(steps)
          ? { w: String(width), ...opsOf(steps) }
          : { ops: `${writeChain(steps)},resize(width=${width})` },
  }));
}

/**
 * @param {string} path Of the picture, from the daemon's root.
 * @param {import("./job.js").Job} job
 * @param {Size} original
 * @param {Size} result
 */
export function imgElement(path, { steps, options }, original, result) {
  // A first resize of /img/ never enlarges.
  const isWithin = result.width <= original.width && result.height <= original.height;
  const densities = isWithin ? byDensity(steps) : undefined;
  const candidates = densities ?? byWidth(steps, result.width);
  /** @param {Candidate} candidate */
  function urlOf({ query }) {
    const text = writeQuery({ ...query, ...options });
    return (ROOT + path + (text ? `?${text}` : "")).replaceAll("&", "&amp;");
  }
  const modest = candidates.filter(({ descriptor }) => parseInt(descriptor, 10) <= FALLBACK_WIDTH);
  const fallback = densities ? candidates[0] : modest[modest.length - 1];
  const srcset = candidates.map((candidate) => `${urlOf(candidate)} ${candidate.descriptor}`);
  const sizes = densities ? "" : ` sizes="(max-width: ${result.width}px) 100vw, ${result.width}px"`;
  return [
    `<img src="${urlOf(fallback)}"`,
    `  srcset="${srcset.join(",\n    ")}"`,
    ` ${sizes} width="${result.width}" height="${result.height}" alt="">`,
  ].join("\n");
}

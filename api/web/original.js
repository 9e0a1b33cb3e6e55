/** The input as it is shown before any operation. */

import { inspect, preview } from "./job.js";

/**
 * @typedef {import("./job.js").Job} Job
 *
 * @typedef {object} Original
 * @property {import("./output.js").Input} info
 * @property {import("./job.js").Picture} picture
 * @property {Record<string, string>} options With which it was read.
 */

/** A larger photo would take seconds to come as a PNG. */
const MOST_PIXELS_AS_PNG = 4e6;

/** @type {Record<string, string>[]} An array does not say what its axes are, so these are tried. */
const ARRAY_READINGS = [{ input_layout: "chw" }, { alpha: "false" }];

/**
 * Browsers show few of the formats, so the daemon draws the original of all but a JPEG file.
 * @param {Job} job Without steps.
 * @returns {Promise<Original>}
 */
export async function readOriginal(job) {
  const { source, options } = job;
  const info = await inspect(job);
  if (info.format === "jpeg" && source instanceof File && !job.isStretched) {
    const blob = new Blob([source], { type: "image/jpeg" });
    return { info, options, picture: { blob, size: info } };
  }
  const isLargePhoto = !info.has_alpha && info.width * info.height > MOST_PIXELS_AS_PNG;
  return { info, options, picture: await preview(job, undefined, isLargePhoto ? "jpeg" : "png") };
}

/**
 * Likewise for a new picture, whatever the job's options. The error is that of the plain reading.
 * @param {Job} job
 */
export async function readFirst(job) {
  /** @param {Record<string, string>} options */
  const read = (options) => readOriginal({ ...job, options, isStretched: false });
  try {
    return await read({});
  } catch (error) {
    for (const options of /\.npy$/i.test(job.source.name) ? ARRAY_READINGS : []) {
      const original = await read(options).catch(() => undefined);
      if (original) return original;
    }
    throw error;
  }
}

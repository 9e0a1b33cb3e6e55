/** One stateless request, and the picture to show for its answer. */

import { imagesNamed, writeChain } from "./chain.js";
import { request, sizeOf } from "./client.js";

/**
 * @typedef {object} Job
 * @property {File} source
 * @property {import("./chain.js").Step[]} steps
 * @property {Map<string, File>} images
 * @property {Record<string, string>} options
 *
 * @typedef {{blob: Blob, size: import("./client.js").Size}} Picture
 *
 * @typedef {object} Result
 * @property {Response} response
 * @property {Blob} body
 * @property {Picture} picture
 * @property {Record<string, any>} [findings] The JSON of an operation that ends a chain.
 */

const SHOWN_BY_BROWSERS = /^image\/(jpeg|png|webp)$/;

/**
 * The picture under the corners stays the same while the controls of `harris` move.
 * @type {WeakMap<File, {chain: string, picture: Picture}>}
 */
const lastPreviews = new WeakMap();

/**
 * The file parts, of which the daemon refuses any that is not used.
 * @param {Job} job
 * @returns {[string, File][]}
 */
export function partsOf({ source, steps, images }) {
  const named = imagesNamed(steps);
  return [["image", source], ...[...images].filter(([name]) => named.includes(name))];
}

/**
 * @param {Job} job
 * @param {AbortSignal} [signal]
 */
export function sendJob(job, signal) {
  const body = new FormData();
  for (const [name, file] of partsOf(job)) body.append(name, file, name);
  if (job.steps.length) body.append("ops", writeChain(job.steps));
  return request("v1/process", { method: "POST", query: job.options, body, signal });
}

/**
 * The picture that a job's steps make, in a format that a browser shows.
 * @param {Job} job
 * @param {AbortSignal} [signal]
 * @returns {Promise<Picture>}
 */
export async function preview(job, signal) {
  const chain = writeChain(job.steps);
  const last = lastPreviews.get(job.source);
  if (last?.chain === chain) return last.picture;
  const response = await sendJob({ ...job, options: { format: "png" } }, signal);
  const picture = { blob: await response.blob(), size: sizeOf(response) };
  lastPreviews.set(job.source, { chain, picture });
  return picture;
}

/**
 * @param {Job} job
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
export async function runJob(job, signal) {
  const response = await sendJob(job, signal);
  const body = await response.blob();
  if (body.type === "application/json") {
    const picture = await preview({ ...job, steps: job.steps.slice(0, -1) }, signal);
    return { response, body, picture, findings: JSON.parse(await body.text()) };
  }
  let blob = body;
  let findings;
  if (body.type.startsWith("multipart/")) {
    const parts = await new Response(body, { headers: response.headers }).formData();
    findings = JSON.parse(String(parts.get("corners")));
    blob = /** @type {File} */ (parts.get("image"));
  }
  if (SHOWN_BY_BROWSERS.test(blob.type)) {
    return { response, body, findings, picture: { blob, size: sizeOf(response) } };
  }
  const steps = job.steps.map((step) =>
    step.values.output === "both"
      ? { ...step, values: { ...step.values, output: "overlay" } }
      : step,
  );
  return { response, body, findings, picture: await preview({ ...job, steps }, signal) };
}

/**
 * What to call the answer's file.
 * @param {Job} job
 * @param {string} mediaType
 */
export function resultName({ source, options }, mediaType) {
  const known = mediaType.match(/jpeg|png|webp|tiff|npy|json|multipart/)?.[0];
  const extension = (known ?? options.format ?? "npy").replace("jpeg", "jpg");
  return `${source.name.replace(/\.[^.]*$/, "")}-out.${extension}`;
}

/** One stateless request, and the picture to show for its answer. */

import { drawBlurHash } from "./blurhash.js";
import { hiddenStep, imagesNamed, writeChain } from "./chain.js";
import { request, sizeOf } from "./client.js";
import { SourcePicture } from "./sources.js";

/**
 * @typedef {object} Job
 * @property {File | SourcePicture} source
 * @property {import("./chain.js").Step[]} steps
 * @property {Map<string, File>} images
 * @property {Record<string, string>} options
 * @property {boolean} [isStretched] Whether its picture is shown through `levels`.
 *
 * @typedef {{blob: Blob, size: import("./client.js").Size}} Picture
 *
 * @typedef {object} Result
 * @property {Response} response
 * @property {Blob} body
 * @property {Picture} picture
 * @property {Record<string, any>} [findings] The JSON of an operation that ends a chain.
 */

const SHOWN_BY_BROWSERS = /^image\/(jpeg|png|webp|gif|avif)$/;

/** The options that change what the input's picture is. */
export const READING_OPTIONS = ["page", "input_layout", "alpha"];

/** What a browser sends for an <img>, so that format=auto gives the page the same answer. */
const ACCEPT = { Accept: "image/avif,image/webp,*/*" };

/**
 * The picture under the corners stays the same while the controls of `harris` move.
 * @type {WeakMap<Job["source"], {key: string, picture: Picture}>}
 */
const lastPreviews = new WeakMap();

/**
 * The file parts, of which the daemon refuses any that is not used.
 * @param {Job} job
 * @returns {[string, File][]}
 */
export function partsOf({ source, steps, images }) {
  if (source instanceof SourcePicture) return [];
  const named = imagesNamed(steps);
  return [["image", source], ...[...images].filter(([name]) => named.includes(name))];
}

/**
 * The chain and the options as one query.
 * @param {Job} job
 */
export const queryOf = ({ steps, options }) =>
  steps.length ? { ops: writeChain(steps), ...options } : options;

/**
 * @param {Job} job
 * @param {AbortSignal} [signal]
 */
export function sendJob(job, signal) {
  const init = { headers: ACCEPT, signal };
  if (job.source instanceof SourcePicture) {
    return request(job.source.path, { ...init, query: queryOf(job), cache: "no-store" });
  }
  const body = new FormData();
  for (const [name, file] of partsOf(job)) body.append(name, file, name);
  if (job.steps.length) body.append("ops", writeChain(job.steps));
  return request("v1/process", { ...init, method: "POST", query: job.options, body });
}

/**
 * Options that forgive what they can, so that a file opens, and the answer's own error can name the
 * option that it needs.
 * @param {Job} job
 */
function forgiving({ options }) {
  const reading = Object.entries(options).filter(([name]) => READING_OPTIONS.includes(name));
  return { ...Object.fromEntries(reading), nodata: options.nodata ?? "0", lenient: "true" };
}

/**
 * What `info` tells of the picture that a job's steps make.
 * @param {Job} job
 * @param {AbortSignal} [signal]
 */
export async function inspect(job, signal) {
  const steps = [...job.steps, hiddenStep("info")];
  return (await sendJob({ ...job, steps, options: forgiving(job) }, signal)).json();
}

/**
 * The picture that a job's steps make, in a format that a browser shows. Of channels that are data,
 * it has the first three, or else the first.
 * @param {Job} job
 * @param {AbortSignal} [signal]
 * @returns {Promise<Picture>}
 */
export async function preview(job, signal, format = "png") {
  const options = { format, ...forgiving(job) };
  const key = JSON.stringify([queryOf({ ...job, options }), job.isStretched]);
  const last = lastPreviews.get(job.source);
  if (last?.key === key) return last.picture;
  const steps = [...job.steps];
  if (job.options.alpha === "false") {
    const { channels } = await inspect(job, signal);
    steps.push(hiddenStep("convert", { channels: channels < 3 ? "1" : "3" }));
  }
  if (job.isStretched) steps.push(hiddenStep("levels"));
  const response = await sendJob({ ...job, steps, options }, signal);
  const picture = { blob: await response.blob(), size: sizeOf(response) };
  lastPreviews.set(job.source, { key, picture });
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
    const findings = JSON.parse(await body.text());
    const picture = findings.blurhash
      ? { blob: await drawBlurHash(findings.blurhash), size: findings }
      : await preview({ ...job, steps: job.steps.slice(0, -1) }, signal);
    return { response, body, picture, findings };
  }
  let blob = body;
  let findings;
  if (body.type.startsWith("multipart/")) {
    const parts = await new Response(body, { headers: response.headers }).formData();
    findings = JSON.parse(String(parts.get("corners")));
    blob = /** @type {File} */ (parts.get("image"));
  }
  const isShownAsItIs = !job.isStretched && job.options.alpha !== "false";
  if (isShownAsItIs && SHOWN_BY_BROWSERS.test(blob.type)) {
    return { response, body, findings, picture: { blob, size: sizeOf(response) } };
  }
  if (isShownAsItIs && blob.type === "image/jxl") {
    // The daemon reads its own answer, so that what the compression lost can be seen.
    const written = { ...job, source: new File([blob], "answer"), steps: [], options: {} };
    return { response, body, findings, picture: await preview(written, signal) };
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
  const known = mediaType.match(/jpeg|png|webp|avif|jxl|gif|tiff|npy|json|multipart/)?.[0];
  const extension = (known ?? options.format ?? "npy").replace("jpeg", "jpg");
  return `${source.name.replace(/^.*\/|\.[^./]*$/g, "")}-out.${extension}`;
}

/** The Process view: a picture, a chain, and the daemon's answer, kept up to date. */

import { queryInAddress, showInAddress, writeQuery } from "./address.js";
import { readChain, readStep, writeChain } from "./chain.js";
import { ChainEditor } from "./chain_editor.js";
import { requestJson } from "./client.js";
import { curlCommand, curlNote } from "./curl.js";
import { buttonById, byId, showText } from "./dom.js";
import { BundledFile, chooseFile, saveFile } from "./files.js";
import { preview, resultName, runJob, sendJob } from "./job.js";
import { keepLatest } from "./latest.js";
import { announce, clearNotices, complain, progressOn, wordsFor } from "./notices.js";
import { counted, formatBytes, formatSize } from "./numbers.js";
import { OutputOptions } from "./output.js";
import { Race } from "./race.js";
import { offerSources, SourcePicture } from "./sources.js";
import { imgElement } from "./srcset.js";
import { showTiming } from "./timing.js";
import { Viewer } from "./viewer.js";
import { showWarnings } from "./warnings.js";

/**
 * @typedef {import("./chain.js").Step} Step
 * @typedef {import("./job.js").Job} Job
 */

const DEVICE_POLL_MS = 1000;
/** A larger photo would take seconds to come as a PNG. */
const MOST_PIXELS_AS_PNG = 4e6;

export async function loadBundled() {
  const [sample, logo] = await Promise.all(["sample.jpg", "logo.png"].map(BundledFile.load));
  return { sample, logo };
}

/**
 * @param {string} id
 * @param {string} what
 */
async function copyText(id, what) {
  try {
    await navigator.clipboard.writeText(byId(id).textContent ?? "");
    announce(`The ${what} is on the clipboard.`);
  } catch {
    // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
    getSelection()?.selectAllChildren(byId(id));
    announce(`The ${what} is selected: copy it with Ctrl+C.`);
  }
}

/** @param {import("./job.js").Result} result */
function describe({ body, picture, findings }) {
  if (findings?.corners) {
    return `${counted(findings.count, "corner")}${findings.truncated ? ", the strongest" : ""}`;
  }
  if (findings?.blurhash) return "The BlurHash";
  return findings ? "After" : `After · ${formatSize(picture.size)} · ${formatBytes(body.size)}`;
}

export class ProcessView {
  #viewer = new Viewer();
  #race = new Race();
  #output = new OutputOptions((name) => (name === "page" ? this.#turnPage() : this.#update()));
  #watch = progressOn(byId("process-progress"));
  #refresh = keepLatest(
    (signal) => this.#run(signal),
    (error) => this.#showError(wordsFor(error)),
  );
  #upToDate = Promise.resolve();
  /** @type {{blob: Blob, name: string} | undefined} */
  #download;
  /** @type {Job["source"] | undefined} The last one asked for, which may not have opened yet. */
  #wanted;
  /** @type {Job["source"]} */
  #source;
  /** What the page's address says of this view. */
  #query = "";
  #ops;
  #context;
  #editor;
  #info;

  /**
   * @param {import("./client.js").Abilities} abilities
   * @param {{sample: File, logo: File}} bundled
   */
  constructor({ ops, brushes }, { sample, logo }) {
    this.#source = sample;
    this.#ops = ops;
    this.#info = readStep("info", ops);
    this.#context = { size: { width: 1, height: 1 }, brushes, images: new Map([["logo", logo]]) };
    this.#editor = new ChainEditor(ops, this.#context, {
      changed: () => this.#update(),
      sizeAfter: (steps) => this.#inspect(this.#job(steps)).catch(() => this.#context.size),
      trace: (steps, gesture) => this.#trace(steps, gesture),
    });
    byId("open").onclick = () => chooseFile((file) => this.open(file));
    byId("copy").onclick = () => copyText("curl", "command");
    byId("copy-img").onclick = () => copyText("img-element", "element");
    offerSources((picture) => this.open(picture));
    byId("download").onclick = async () => {
      await this.#upToDate;
      if (this.#download) saveFile(this.#download.blob, this.#download.name);
    };
  }

  enter() {
    const query = queryInAddress();
    if (query && query !== this.#query) this.#follow(query);
    else if (this.#wanted) showInAddress("process", this.#query);
    else this.open(this.#source);
    this.#findDevices();
  }

  /** @param {string} query Of a link to this page. */
  async #follow(query) {
    const { ops = "", picture, ...options } = Object.fromEntries(new URLSearchParams(query));
    this.#output.load(options);
    try {
      this.#editor.load(readChain(ops, this.#ops));
    } catch (error) {
      complain("Cannot read the link's chain", error);
    }
    const present = this.#source;
    if (!picture || !(await this.open(new SourcePicture(picture)))) this.open(present);
  }

  /**
   * A picture that cannot be read leaves the present one in place, and gives false.
   * @param {Job["source"]} source
   */
  async open(source) {
    this.#wanted = source;
    try {
      const { info, picture } = await this.#watch(this.#read(source));
      if (this.#wanted === source) this.#show(source, info, picture);
      return true;
    } catch (error) {
      if (this.#wanted === source) complain(`Cannot open ${source.name}`, error);
      return this.#wanted !== source;
    }
  }

  /**
   * @param {Job["source"]} source
   * @param {import("./output.js").Input} info
   * @param {import("./job.js").Picture} picture
   */
  #show(source, info, picture) {
    const isByUrl = source instanceof SourcePicture;
    const isSample = source instanceof BundledFile;
    if (!isSample) clearNotices();
    this.#source = source;
    this.#showBefore(picture);
    const facts = [formatSize(picture.size), info.format.toUpperCase()];
    if (info.frames > 1) facts.push(`${info.frames} pictures`);
    if (!isByUrl) facts.push(formatBytes(source.size));
    byId("drop-hint").hidden = !isSample;
    byId("source-name").textContent = isSample ? "Sample" : source.name;
    byId("source-facts").textContent = facts.join(" · ");
    byId("race-card").hidden = isByUrl;
    byId("img-card").hidden = !isByUrl;
    this.#output.fitToInput({ ...info, isByUrl });
    this.#editor.fitToPicture();
    if (this.#output.values.page) this.#turnPage();
  }

  /** @param {import("./job.js").Picture} picture */
  #showBefore(picture) {
    this.#context.size = picture.size;
    this.#viewer.showBefore(picture);
  }

  /**
   * Browsers show few of the formats, so the daemon draws the original of all but a JPEG file.
   * @param {Job["source"]} source
   * @param {Record<string, string>} options
   */
  async #read(source, options = {}) {
    const job = { ...this.#job([]), source, options };
    const info = await this.#inspect(job);
    if (info.format === "jpeg" && source instanceof File) {
      return { info, picture: { blob: new Blob([source], { type: "image/jpeg" }), size: info } };
    }
    const isLargePhoto = !info.has_alpha && info.width * info.height > MOST_PIXELS_AS_PNG;
    return { info, picture: await preview(job, undefined, isLargePhoto ? "jpeg" : "png") };
  }

  /** The original follows the page that is chosen. The answer tells of one that is not there. */
  async #turnPage() {
    this.#update();
    const { source, options } = this.#job([]);
    const read = await this.#watch(this.#read(source, options)).catch(() => undefined);
    if (read && source === this.#source && options.page === this.#output.values.page) {
      this.#showBefore(read.picture);
    }
  }

  /** @param {Job} job */
  async #inspect(job) {
    const options = { page: job.options.page ?? "0", lenient: "true" };
    return (await sendJob({ ...job, steps: [...job.steps, this.#info], options })).json();
  }

  async #findDevices() {
    /** @type {import("./client.js").Devices | undefined} */
    const found = await requestJson("v1/devices", { unattended: true }).catch(() => undefined);
    if (!found) return;
    this.#output.offer(found.devices);
    this.#race.showDevices(found);
    if (found.devices.some(({ state }) => state === "starting")) {
      setTimeout(() => this.#findDevices(), DEVICE_POLL_MS);
    }
  }

  /**
   * A copy, which later changes to the controls leave alone.
   * @param {Step[]} steps
   * @returns {Job}
   */
  #job(steps) {
    return {
      source: this.#source,
      steps: steps.map((step) => ({ ...step, values: { ...step.values } })),
      images: this.#context.images,
      options: this.#output.values,
    };
  }

  #update() {
    this.#viewer.cancelTrace();
    this.#upToDate = this.#watch(this.#refresh());
  }

  /** @param {Job} job */
  #showInAddress({ source, steps, options }) {
    const named = source instanceof SourcePicture ? { picture: source.name, ...options } : options;
    const isUntouched = this.#editor.isUntouched && !Object.keys(named).length;
    this.#query = isUntouched ? "" : writeQuery({ ops: writeChain(steps), ...named });
    if (!byId("process-view").hidden) showInAddress("process", this.#query);
  }

  /**
   * @param {Job} job
   * @param {import("./job.js").Result} result
   */
  #showElement(job, { body, picture }) {
    if (!(job.source instanceof SourcePicture)) return;
    const isImage = body.type.startsWith("image/");
    buttonById("copy-img").disabled = !isImage;
    byId("img-element").textContent = isImage
      ? imgElement(job.source.path, job, this.#context.size, picture.size)
      : "This answer is no picture.";
  }

  /** @param {AbortSignal} signal */
  async #run(signal) {
    const job = this.#job(this.#editor.steps);
    this.#showInAddress(job);
    const result = await runJob(job, signal);
    const { response, body, picture, findings } = result;
    this.#showError("");
    this.#viewer.showAfter(picture, body.type === "application/json" ? findings?.corners : []);
    showText(
      byId("findings"),
      findings && !findings.corners ? JSON.stringify(findings, null, 2) : "",
    );
    showTiming(response);
    showWarnings(response);
    byId("result-facts").textContent = describe(result);
    byId("curl").textContent = curlCommand(job, body.type);
    byId("curl-note").textContent = curlNote(job);
    this.#showElement(job, result);
    this.#download = { blob: body, name: resultName(job, body.type) };
    this.#race.reset(job);
  }

  /** @param {string} detail Empty when all is well. */
  #showError(detail) {
    showText(byId("process-error"), detail);
    byId("viewer").classList.toggle("failed", detail !== "");
    for (const id of ["download", "copy", "copy-img"]) buttonById(id).disabled = detail !== "";
    this.#editor.blame(detail);
    if (!detail) return;
    showWarnings();
    this.#download = undefined;
    this.#race.reset();
  }

  /**
   * A step's coordinates are those of its own input, so that is the picture to point at.
   * @param {Step[]} earlier
   * @param {import("./gestures.js").Gesture} gesture
   */
  async #trace(earlier, gesture) {
    try {
      await this.#upToDate;
      const picture = await this.#watch(preview(this.#job(earlier)));
      const path = await this.#viewer.trace(picture, gesture);
      if (!path.length && !byId("viewer").classList.contains("placing")) this.#update();
      return path;
    } catch (error) {
      complain("An earlier step fails", error);
      return [];
    }
  }
}

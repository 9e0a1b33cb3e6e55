/** The Process view: a picture, a chain, and the daemon's answer, kept up to date. */

import { queryInAddress, showInAddress, writeQuery } from "./address.js";
import { readChain, writeChain } from "./chain.js";
import { ChainEditor } from "./chain_editor.js";
import { requestJson } from "./client.js";
import { curlCommand, curlNote } from "./curl.js";
import { buttonById, byId, showText } from "./dom.js";
import { BundledFile, chooseFile, saveFile } from "./files.js";
import { showHistograms } from "./histogram.js";
import { inspect, preview, READING_OPTIONS, resultName, runJob } from "./job.js";
import { keepLatest } from "./latest.js";
import { announce, clearNotices, complain, progressOn, wordsFor } from "./notices.js";
import { counted, formatBytes, formatSize } from "./numbers.js";
import { readFirst, readOriginal } from "./original.js";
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
 * @typedef {import("./original.js").Original} Original
 */

const DEVICE_POLL_MS = 1000;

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

/**
 * Corners are drawn on the picture, statistics below it, and anything else is shown as it came.
 * @param {any} findings
 * @param {Job} job
 */
function showFindings(findings, job) {
  const stats = Array.isArray(findings?.channels) ? findings : undefined;
  showHistograms(stats, job.options.alpha === "false");
  const isText = findings && !findings.corners && !stats;
  showText(byId("findings"), isText ? JSON.stringify(findings, null, 2) : "");
}

export class ProcessView {
  #viewer = new Viewer();
  #race = new Race();
  #output = new OutputOptions((name) =>
    READING_OPTIONS.includes(name) ? this.#readAgain() : this.#update(),
  );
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
  /** Whether the input has more than 8 bits, of which a browser shows only the highest. */
  #isDeep = false;
  #isStretched = false;
  #readings = 0;

  /**
   * @param {import("./client.js").Abilities} abilities
   * @param {{sample: File, logo: File}} bundled
   */
  constructor({ ops, brushes }, { sample, logo }) {
    this.#source = sample;
    this.#ops = ops;
    this.#context = { size: { width: 1, height: 1 }, brushes, images: new Map([["logo", logo]]) };
    this.#editor = new ChainEditor(ops, this.#context, {
      changed: () => this.#update(),
      sizeAfter: (steps) => inspect(this.#job(steps)).catch(() => this.#context.size),
      trace: (steps, gesture) => this.#trace(steps, gesture),
    });
    byId("open").onclick = () => chooseFile((file) => this.open(file));
    byId("copy").onclick = () => copyText("curl", "command");
    byId("copy-img").onclick = () => copyText("img-element", "element");
    byId("stretch").onclick = () => {
      this.#setStretched(!this.#isStretched);
      this.#readAgain();
    };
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
      const original = await this.#watch(readFirst({ ...this.#job([]), source }));
      if (this.#wanted === source) this.#show(source, original);
      return true;
    } catch (error) {
      if (this.#wanted === source) complain(`Cannot open ${source.name}`, error);
      return this.#wanted !== source;
    }
  }

  /**
   * @param {Job["source"]} source
   * @param {Original} original
   */
  #show(source, original) {
    const isByUrl = source instanceof SourcePicture;
    const isSample = source instanceof BundledFile;
    if (!isSample) clearNotices();
    this.#source = source;
    this.#isDeep = original.info.type !== "u8";
    this.#setStretched(false);
    this.#showOriginal(original);
    byId("drop-hint").hidden = !isSample;
    byId("source-name").textContent = isSample ? "Sample" : source.name;
    byId("race-card").hidden = isByUrl;
    byId("img-card").hidden = !isByUrl;
    this.#output.fitToInput({ ...original.info, isByUrl }, original.options);
    this.#editor.fitToPicture();
    const { values } = this.#output;
    if (READING_OPTIONS.some((name) => values[name] !== original.options[name])) this.#readAgain();
  }

  /** @param {Original} original */
  #showOriginal({ info, picture }) {
    this.#context.size = picture.size;
    this.#viewer.showBefore(picture);
    const facts = [formatSize(picture.size), info.format.toUpperCase()];
    if (info.type !== "u8") facts.push(info.type);
    if (info.frames > 1) facts.push(`${info.frames} pictures`);
    if (this.#source instanceof File) facts.push(formatBytes(this.#source.size));
    byId("source-facts").textContent = facts.join(" · ");
  }

  /** @param {boolean} isStretched */
  #setStretched(isStretched) {
    this.#isStretched = isStretched;
    byId("stretch").ariaPressed = String(isStretched);
  }

  /** The original follows how it is read and shown. The answer tells of a way that fails. */
  async #readAgain() {
    this.#update();
    const turn = ++this.#readings;
    const job = this.#job([]);
    const original = await this.#watch(readOriginal(job)).catch(() => undefined);
    if (original && turn === this.#readings && job.source === this.#source) {
      this.#showOriginal(original);
    }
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
      isStretched: this.#isStretched,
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
    showFindings(findings, job);
    const isDeep = this.#isDeep || /u16|f/.test(response.headers.get("Rasterd-Type") ?? "");
    byId("stretch").hidden = !isDeep && !this.#isStretched;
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
    showHistograms();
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

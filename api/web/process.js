/** The Process view: a picture, a chain, and the daemon's answer, kept up to date. */

import { readStep } from "./chain.js";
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
import { showTiming } from "./timing.js";
import { Viewer } from "./viewer.js";
import { showWarnings } from "./warnings.js";

/**
 * @typedef {import("./chain.js").Step} Step
 * @typedef {import("./job.js").Job} Job
 */

const DEVICE_POLL_MS = 1000;

export async function loadBundled() {
  const [sample, logo] = await Promise.all(["sample.jpg", "logo.png"].map(BundledFile.load));
  return { sample, logo };
}

async function copyCommand() {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent ?? "");
    announce("The command is on the clipboard.");
  } catch {
    // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
    getSelection()?.selectAllChildren(byId("curl"));
    announce("The command is selected: copy it with Ctrl+C.");
  }
}

/** @param {import("./job.js").Result} result */
function describe({ body, picture, findings }) {
  if (findings?.corners) {
    return `${counted(findings.count, "corner")}${findings.truncated ? ", the strongest" : ""}`;
  }
  return findings ? "After" : `After · ${formatSize(picture.size)} · ${formatBytes(body.size)}`;
}

export class ProcessView {
  #viewer = new Viewer();
  #race = new Race();
  #output = new OutputOptions(() => this.#update());
  #watch = progressOn(byId("process-progress"));
  #refresh = keepLatest(
    (signal) => this.#run(signal),
    (error) => this.#showError(wordsFor(error)),
  );
  #upToDate = Promise.resolve();
  /** @type {{blob: Blob, name: string} | undefined} */
  #download;
  /** @type {File | undefined} The last file asked for, which may not have opened yet. */
  #wanted;
  /** @type {File} */
  #source;
  #context;
  #editor;
  #info;

  /**
   * @param {import("./client.js").Abilities} abilities
   * @param {{sample: File, logo: File}} bundled
   */
  constructor({ ops, brushes }, { sample, logo }) {
    this.#source = sample;
    this.#info = readStep("info", ops);
    this.#context = { size: { width: 1, height: 1 }, brushes, images: new Map([["logo", logo]]) };
    this.#editor = new ChainEditor(ops, this.#context, {
      changed: () => this.#update(),
      sizeAfter: (steps) => this.#inspect(this.#job(steps)).catch(() => this.#context.size),
      trace: (steps, gesture) => this.#trace(steps, gesture),
    });
    byId("open").onclick = () => chooseFile((file) => this.open(file));
    byId("copy").onclick = copyCommand;
    byId("download").onclick = async () => {
      await this.#upToDate;
      if (this.#download) saveFile(this.#download.blob, this.#download.name);
    };
  }

  enter() {
    if (!this.#wanted) this.open(this.#source);
    this.#findDevices();
  }

  /**
   * A file that cannot be read leaves the present picture in place.
   * @param {File} file
   */
  async open(file) {
    this.#wanted = file;
    try {
      const { info, picture } = await this.#watch(this.#read(file));
      if (this.#wanted !== file) return;
      this.#source = file;
      this.#context.size = picture.size;
      this.#viewer.showBefore(picture);
      const facts = [formatSize(picture.size), info.format.toUpperCase(), formatBytes(file.size)];
      const isSample = file instanceof BundledFile;
      if (!isSample) clearNotices();
      byId("drop-hint").hidden = !isSample;
      byId("source-name").textContent = isSample ? "Sample" : file.name;
      byId("source-facts").textContent = facts.join(" · ");
      this.#editor.fitToPicture();
    } catch (error) {
      if (this.#wanted === file) complain(`Cannot open ${file.name}`, error);
    }
  }

  /** @param {File} source */
  async #read(source) {
    const job = { ...this.#job([]), source };
    const info = await this.#inspect(job);
    const original = { blob: new Blob([source], { type: "image/jpeg" }), size: info };
    return { info, picture: info.format === "jpeg" ? original : await preview(job) };
  }

  /** @param {Job} job */
  async #inspect(job) {
    return (await sendJob({ ...job, steps: [...job.steps, this.#info], options: {} })).json();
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

  /** @param {AbortSignal} signal */
  async #run(signal) {
    const job = this.#job(this.#editor.steps);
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
    this.#download = { blob: body, name: resultName(job, body.type) };
    this.#race.reset(job);
  }

  /** @param {string} detail Empty when all is well. */
  #showError(detail) {
    showText(byId("process-error"), detail);
    byId("viewer").classList.toggle("failed", detail !== "");
    buttonById("download").disabled = buttonById("copy").disabled = detail !== "";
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

/** Runs one job on each device in turn, and compares their times and their bytes. */

import { requestJson, stagesOf, totalTime } from "./client.js";
import { buttonById, byId, make, setShare } from "./dom.js";
import { sendJob } from "./job.js";
import { wordsFor } from "./notices.js";
import { formatCount, formatTime } from "./numbers.js";

/**
 * @typedef {object} Lane
 * @property {string} id
 * @property {boolean} ready
 * @property {string} remark Shown in place of a time.
 * @property {number} [ms]
 * @property {Uint8Array} [bytes]
 */

const TIMED_RUNS = 3;

/** @param {import("./client.js").Devices} found */
function lanesFor({ devices, missing }) {
  return /** @type {Lane[]} */ ([
    ...devices.map(({ id, name, state, why }) => {
      const ready = state === "ready";
      return { id, ready, remark: ready ? name : why || state };
    }),
    ...missing.map(({ executor, why }) => ({ id: executor, ready: false, remark: why })),
  ]);
}

/** @param {Lane[]} lanes */
function showLanes(lanes) {
  const slowest = Math.max(...lanes.map((lane) => lane.ms ?? 0));
  const rows = lanes.map(({ id, ready, remark, ms }) => {
    const row = make("li", { class: ready ? "" : "muted" }, make("code", {}, id));
    if (ms === undefined)
      row.append(make("span", { class: "remark muted", title: remark }, remark));
    else
      row.append(
        setShare(make("div", { class: "meter" }), ms / slowest),
        make("strong", {}, formatTime(ms)),
      );
    return row;
  });
  byId("race-lanes").replaceChildren(...rows);
}

/** @param {string} text */
function showVerdict(text, tone = "") {
  byId("race-verdict").className = `muted ${tone}`;
  byId("race-verdict").textContent = text;
}

/** @param {Lane[]} lanes */
function judge(lanes) {
  const answers = lanes.flatMap(({ id, bytes }) => (bytes ? [{ id, bytes }] : []));
  if (answers.length < 2) return showVerdict("It takes two working executors to compare bytes.");
  const [{ id, bytes }] = answers;
  const odd = answers.find(
    (other) => other.bytes.length !== bytes.length || other.bytes.some((b, at) => b !== bytes[at]),
  );
  if (odd) return showVerdict(`The bytes of ${odd.id} differ from those of ${id}.`, "bad");
  const who = answers.length === 2 ? "Both" : `All ${answers.length}`;
  showVerdict(`${who} gave the same ${formatCount(bytes.length)} bytes with exact=true.`, "good");
}

/**
 * The exact run gives the bytes and warms the device. The timed ones may take the faster JPEG
 * routes, as an ordinary request would; their wait in the queue is not the device's doing.
 * @param {import("./job.js").Job} job
 * @param {string} executor
 * @param {AbortSignal} signal
 */
async function measure(job, executor, signal) {
  const options = { ...job.options, executor };
  const exact = await sendJob({ ...job, options: { ...options, exact: "true" } }, signal);
  const bytes = new Uint8Array(await exact.arrayBuffer());
  let ms = Infinity;
  for (let run = 0; run < TIMED_RUNS; run++) {
    const response = await sendJob({ ...job, options }, signal);
    await response.blob();
    ms = Math.min(ms, totalTime(response) - (stagesOf(response).get("queue") ?? 0));
  }
  return { bytes, ms };
}

export class Race {
  /** @type {import("./client.js").Devices} */
  #devices = { devices: [], missing: [] };
  /** @type {AbortController | undefined} */
  #running;

  /** @param {import("./client.js").Devices} devices */
  showDevices(devices) {
    this.#devices = devices;
    if (!this.#running && !byId("race-lanes").querySelector(".meter")) showLanes(lanesFor(devices));
  }

  /**
   * Forgets the last race, whose figures were for another job.
   * @param {import("./job.js").Job} [job] The one to race, if there is one that works.
   */
  reset(job) {
    this.#running?.abort();
    this.#running = undefined;
    showLanes(lanesFor(this.#devices));
    showVerdict("Times this chain on each executor, and compares their bytes.");
    buttonById("race").disabled = !job;
    buttonById("race").onclick = () => job && !this.#running && this.#run(job);
  }

  /** @param {import("./job.js").Job} job */
  async #run(job) {
    this.#running = new AbortController();
    const { signal } = this.#running;
    try {
      this.#devices = await requestJson("v1/devices", { signal });
      const lanes = lanesFor(this.#devices);
      for (const lane of lanes.filter(({ ready }) => ready)) {
        showLanes(lanes);
        showVerdict(`Running on ${lane.id}…`);
        const outcome = measure(job, lane.id, signal);
        Object.assign(lane, await outcome.catch((error) => ({ remark: wordsFor(error) })));
        if (signal.aborted) return;
      }
      showLanes(lanes);
      judge(lanes);
    } catch (error) {
      if (signal.aborted) return;
      showVerdict(wordsFor(error), "bad");
    }
    this.#running = undefined;
  }
}

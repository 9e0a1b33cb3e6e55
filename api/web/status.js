/** The Status view, and the sign of health in the masthead. */

import { CHART_SECONDS, drawChart } from "./chart.js";
import { request, requestJson } from "./client.js";
import { showDevices } from "./devices.js";
import { buttonById, byId, make, setShare, showText } from "./dom.js";
import { readMetrics } from "./metrics.js";
import { complain, wordsFor } from "./notices.js";
import { counted, formatBytes, formatCount, formatTime } from "./numbers.js";

const POLL_MS = 1000;
const BACKGROUND_POLL_MS = 5000;
const RECENT_SECONDS = 10;
const BURST = { requests: 100, together: 4 };

/**
 * @param {string} text
 * @param {string} tone
 */
function showHealth(text, tone) {
  showText(byId("health"), text);
  byId("health").className = `badge ${tone}`;
}

/**
 * @param {string} title
 * @param {string} figure
 * @param {string} note
 * @param {number} [share]
 */
function gauge(title, figure, note, share) {
  const card = make("div", { class: "card" }, make("h2", {}, title));
  card.append(make("div", { class: "figure" }, figure), make("div", { class: "muted" }, note));
  if (share !== undefined) card.append(setShare(make("div", { class: "meter" }), share || 0));
  return card;
}

/**
 * @param {import("./metrics.js").Reading} reading
 * @param {import("./chart.js").Span[]} spans
 */
function showGauges({ sum, time, requests, failures }, spans) {
  const recent = spans.filter((span) => span.end > time - RECENT_SECONDS);
  const count = recent.reduce((total, span) => total + span.requests, 0);
  const seconds = recent.reduce((total, span) => total + span.seconds, 0);
  const [waiting, room] = [sum("queue_depth"), sum("queue_limit")];
  /**
   * @param {string} title
   * @param {number} used
   * @param {number} limit
   */
  const budget = (title, used, limit, note = "") =>
    gauge(title, formatBytes(used), `of ${formatBytes(limit)}${note}`, used / limit);
  const inMemory = sum("store_bytes");
  const diskLimit = sum("store_disk_limit_bytes");
  const stored = diskLimit
    ? ` on disk; ${formatBytes(inMemory)} in memory`
    : `, in ${counted(sum("store_images"), "image")}`;
  byId("gauges").replaceChildren(
    gauge(
      "Image requests",
      formatCount(requests),
      `since the start; ${formatCount(failures)} failed`,
    ),
    gauge(
      "Mean time",
      count ? formatTime((1000 * seconds) / count) : "–",
      `over the last ${RECENT_SECONDS} s`,
    ),
    gauge(
      "Running",
      formatCount(sum("jobs_running")),
      `with ${counted(sum("connections"), "connection")} open`,
    ),
    gauge("Queue", formatCount(waiting), `of ${counted(room, "place")}`, waiting / room),
    budget("Job memory", sum("memory_reserved_bytes"), sum("memory_limit_bytes")),
    diskLimit
      ? budget("Store", sum("store_disk_bytes"), diskLimit, stored)
      : budget("Store", inMemory, sum("store_limit_bytes"), stored),
  );
}

export class StatusView {
  /** @type {import("./chart.js").Span[]} */
  #spans = [];
  /** @type {import("./metrics.js").Reading | undefined} */
  #last;
  #timer = 0;
  #isPolling = false;

  /** @param {File} sample */
  constructor(sample) {
    byId("burst").onclick = () => this.#sendBurst(sample);
    document.addEventListener("visibilitychange", () => this.#poll());
    this.#poll();
  }

  enter() {
    this.#poll();
  }

  /** It goes on, more slowly, behind the other views, so that the chart shows their requests. */
  async #poll() {
    if (this.#isPolling || document.hidden) return;
    clearTimeout(this.#timer);
    this.#isPolling = true;
    const trouble = await this.#update().then(() => "", wordsFor);
    showText(byId("status-error"), trouble);
    byId("status-view").classList.toggle("stale", trouble !== "");
    this.#isPolling = false;
    const pause = byId("status-view").hidden ? BACKGROUND_POLL_MS : POLL_MS;
    this.#timer = setTimeout(() => this.#poll(), pause);
  }

  async #update() {
    const reading = await readMetrics().catch((error) => {
      showHealth("Offline", "bad");
      throw error;
    });
    if (reading.sum("ready")) showHealth("Ready", "good");
    else showHealth("Not ready", "warn");
    this.#record(reading);
    if (byId("status-view").hidden) return;
    showGauges(reading, this.#spans);
    drawChart(this.#spans, reading.time);
    byId("version").textContent = `rasterd ${reading.version}`;
    showDevices(await requestJson("v1/devices", { unattended: true }));
  }

  /** @param {import("./metrics.js").Reading} now */
  #record(now) {
    const last = this.#last;
    // A rate over a moment would be a spike.
    if (last && now.time - last.time < POLL_MS / 2000) return;
    this.#last = now;
    this.#spans = this.#spans.filter((span) => span.end > now.time - CHART_SECONDS + 1);
    // Counters fall when the daemon restarts.
    if (!last || now.requests < last.requests) return;
    this.#spans.push({
      start: last.time,
      end: now.time,
      requests: now.requests - last.requests,
      failures: now.failures - last.failures,
      seconds: now.seconds - last.seconds,
    });
  }

  /** @param {File} body */
  async #sendBurst(body) {
    const button = buttonById("burst");
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    let left = BURST.requests;
    async function sendSome() {
      while (left-- > 0)
        await (await request("v1/resize?width=240", { method: "POST", body })).blob();
    }
    await Promise.all(Array.from({ length: BURST.together }, sendSome)).catch((error) => {
      left = 0;
      complain("The thumbnails stopped", error);
    });
    button.ariaDisabled = "false";
  }
}

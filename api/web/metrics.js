/** The figures that the Status view takes from /metrics. */

import { request } from "./client.js";

/** The routes that work on images, which leaves out probes and this page's own polling. */
const IMAGE_ROUTE = /route="(\/img\/|imgproxy|\/v1\/(?!(ops|devices|brushes|sources)"))/;
const FAILED = /status="(?!499)[45]/;

/** @typedef {Awaited<ReturnType<typeof readMetrics>>} Reading */

export async function readMetrics() {
  const text = await (await request("metrics", { unattended: true })).text();
  const samples = [...text.matchAll(/^rasterd_(\w+)(\{.*\})? (\S+)$/gm)];
  /**
   * @param {string} name
   * @param {RegExp[]} patterns That a sample's labels must match.
   */
  const sum = (name, ...patterns) =>
    samples
      .filter(([, found, labels = ""]) => found === name && patterns.every((p) => p.test(labels)))
      .reduce((total, sample) => total + Number(sample[3]), 0);
  return {
    time: performance.now() / 1000,
    version: text.match(/^rasterd_build_info\{version="(.*?)"/m)?.[1] ?? "",
    requests: sum("requests_total", IMAGE_ROUTE),
    failures: sum("requests_total", IMAGE_ROUTE, FAILED),
    seconds: sum("request_duration_seconds_sum", IMAGE_ROUTE),
    sum,
  };
}

/** What `stats` answers, as a small chart for each channel. */

import { byId, make, makeSvg } from "./dom.js";

/**
 * @typedef {Record<"min" | "max" | "mean" | "std", number | null> & {histogram: number[]}} Channel
 * @typedef {{type: string, range: number[], channels: Channel[]}} Stats
 */

const MOST_CHARTS = 4;
const MOST_BARS = 256;
/** Samples that lie within less of the range than this get the whole width of the chart. */
const NARROW_SHARE = 0.25;
const NAMES = [
  ["grey"],
  ["grey", "alpha"],
  ["red", "green", "blue"],
  ["red", "green", "blue", "alpha"],
];

/** @param {number | null} value */
const formatSample = (value) =>
  value === null ? "none" : String(Number(value.toPrecision(Math.abs(value) < 1000 ? 4 : 5)));

/**
 * The first bin to draw, and the one after the last.
 * @param {number[][]} histograms
 */
function binsToDraw(histograms) {
  const bins = histograms[0].length;
  const used = histograms[0].map((_, bin) => histograms.some((counts) => counts[bin] > 0));
  const [first, end] = [used.indexOf(true), used.lastIndexOf(true) + 1];
  return end - first > 1 && end - first < NARROW_SHARE * bins ? [first, end] : [0, bins];
}

/** @param {number[]} counts */
function drawBars(counts) {
  const width = Math.ceil(counts.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(counts.length / width) }, (_, bar) =>
    counts.slice(bar * width, (bar + 1) * width).reduce((a, b) => a + b),
  );
  const top = Math.max(1, ...bars);
  const outline = bars.map((count) => `V${top - count}h${width}`).join("");
  const box = { viewBox: `0 0 ${counts.length} ${top}`, preserveAspectRatio: "none" };
  return makeSvg("svg", box, makeSvg("path", { d: `M0 ${top}${outline}V${top}z` }));
}

/**
 * @param {Stats} stats
 * @param {Channel} channel
 * @param {string} name
 * @param {number[]} bins As binsToDraw() gives them.
 */
function drawChannel({ type, range: [low, high] }, channel, name, [first, end]) {
  const [min, max, mean, std] = [channel.min, channel.max, channel.mean, channel.std].map(
    formatSample,
  );
  const step = (high - low) / channel.histogram.length;
  const edges = [first, end].map((bin) => low + step * bin);
  // A bin of integers ends before its upper edge.
  const ends = type === "f32" ? edges : [Math.ceil(edges[0]), Math.ceil(edges[1]) - 1];
  return make(
    "figure",
    { "data-channel": name },
    make("figcaption", {}, make("strong", {}, name), `${min} to ${max}`),
    drawBars(channel.histogram.slice(first, end)),
    make("div", { class: "muted" }, ...ends.map((edge) => make("span", {}, formatSample(edge)))),
    make("p", { title: "The mean and the standard deviation" }, `${mean} ± ${std}`),
  );
}

/**
 * @param {Stats} [stats] Without them, the charts are taken away.
 * @param {boolean} isData Whether no channel is alpha.
 */
export function showHistograms(stats, isData = false) {
  const element = byId("histograms");
  element.hidden = !stats;
  if (!stats) return;
  const count = stats.channels.length;
  const names = isData && count % 2 === 0 ? undefined : NAMES[count - 1];
  const shown = stats.channels.slice(0, MOST_CHARTS);
  const colors = shown.filter((_, index) => names?.[index] !== "alpha");
  const charts = shown.map((channel, index) => {
    const peers = colors.includes(channel) ? colors : [channel];
    const bins = binsToDraw(peers.map(({ histogram }) => histogram));
    return drawChannel(stats, channel, names?.[index] ?? `channel ${index} of ${count}`, bins);
  });
  element.replaceChildren(...charts);
}

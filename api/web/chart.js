/** A bar chart of the request rate over the last two minutes. */

import { byId, find, make } from "./dom.js";
import { formatCount } from "./numbers.js";

/**
 * What happened between two readings. Times are in seconds.
 * @typedef {{start: number, end: number, requests: number, failures: number, seconds: number}} Span
 */

export const CHART_SECONDS = 120;

/** @param {number} peak */
function roundedTop(peak) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(peak, 2)));
  return unit * ([2, 4, 6, 8].find((factor) => factor * unit >= peak) ?? 10);
}

/**
 * @param {Span[]} spans
 * @param {number} now
 */
export function drawChart(spans, now) {
  const peak = Math.max(0, ...spans.map((span) => span.requests / (span.end - span.start)));
  const top = roundedTop(peak);
  /** @param {"requests" | "failures"} series */
  const bars = (series) =>
    spans
      .filter((span) => span[series] > 0)
      .map((span) => {
        const left = Math.max(0, span.start - now + CHART_SECONDS);
        const right = span.end - now + CHART_SECONDS - 0.15;
        return `M${left} ${top}v${-span[series] / (span.end - span.start)}H${right}V${top}z`;
      })
      .join("");

  const chart = find("chart", SVGSVGElement);
  chart.setAttribute("viewBox", `0 0 ${CHART_SECONDS} ${top}`);
  chart.ariaLabel = `Requests a second over two minutes, at most ${formatCount(peak)}`;
  chart.children[0].setAttribute("d", bars("requests"));
  chart.children[1].setAttribute("d", bars("failures"));
  const ticks = [top, top / 2, 0].map((tick) => make("span", {}, formatCount(tick)));
  byId("chart-scale").replaceChildren(...ticks);
  byId("chart-empty").hidden = peak > 0;
}

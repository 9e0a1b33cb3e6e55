/** The dialog that shows a stroke of every brush. */

import { request } from "./client.js";
import { byId, find, make, showBlob } from "./dom.js";
import { wave } from "./examples.js";

const SAMPLE = { width: 600, height: 130 };
const MOST_SAMPLE_RADIUS = 40;

/**
 * A PNG of one stroke. The ground is striped, so that brushes which only smudge or erase show too.
 * @param {Record<string, string>} settings Parameters of `stroke`.
 * @param {AbortSignal} [signal]
 */
export async function sampleStroke(settings, signal) {
  const stripes = Uint8Array.from({ length: 30 }, (_, at) => (at % 2 ? 212 : 250));
  const points = wave(SAMPLE).map((point, index, all) => [
    ...point,
    Math.sin((Math.PI * (index + 0.5)) / all.length),
    0.03,
  ]);
  const radius = Math.min(Number(settings.radius), MOST_SAMPLE_RADIUS) || null;
  const ops = JSON.stringify([
    { op: "resize", ...SAMPLE, fit: "fill", filter: "nearest" },
    { op: "convert", channels: 4 },
    { op: "stroke", points, ...settings, radius },
  ]);
  const query = { ops, input_shape: `${stripes.length}x1x1`, format: "png" };
  return (await request("v1/process", { method: "POST", query, body: stripes, signal })).blob();
}

export class BrushGallery {
  #dialog = find("gallery", HTMLDialogElement);
  #search = find("gallery-search", HTMLInputElement);
  #entries;

  /**
   * @param {string[]} brushes
   * @param {(brush: string) => void} take The plain one is the empty string.
   */
  constructor(brushes, take) {
    // There are hundreds, so a sample is painted only when it scrolls into sight.
    const sightings = new IntersectionObserver((seen) => {
      for (const { target } of seen.filter(({ isIntersecting }) => isIntersecting)) {
        sightings.unobserve(target);
        paintSample(/** @type {HTMLButtonElement} */ (target));
      }
    });
    this.#entries = ["", ...brushes].map((value) => {
      const name = value.replaceAll("_", " ").replaceAll("/", " · ") || "plain round";
      const entry = make(
        "button",
        { value },
        make("span", { class: "swatch-strip" }),
        make("span", {}, name),
      );
      entry.onclick = () => {
        this.#dialog.close();
        take(value);
      };
      sightings.observe(entry);
      return entry;
    });
    byId("gallery-list").append(...this.#entries);
    this.#search.oninput = () => this.#filter();
  }

  /** @param {string} current */
  open(current) {
    this.#search.value = "";
    this.#filter();
    this.#dialog.showModal();
    for (const entry of this.#entries) {
      entry.ariaPressed = String(entry.value === current);
      if (entry.value === current) entry.scrollIntoView({ block: "nearest" });
    }
  }

  #filter() {
    const words = this.#search.value.trim().toLowerCase();
    for (const entry of this.#entries)
      entry.hidden = !entry.textContent?.toLowerCase().includes(words);
    byId("gallery-empty").hidden = this.#entries.some((entry) => !entry.hidden);
  }
}

/** @param {HTMLButtonElement} entry */
async function paintSample({ value: brush, children: [strip] }) {
  const settings = { ...(brush && { brush }), radius: "14", color: "#1f3a8a" };
  try {
    const sample = await sampleStroke(settings);
    showBlob(strip.appendChild(make("img", { alt: "" })), sample);
  } catch {
    strip.textContent = "No preview";
  }
}

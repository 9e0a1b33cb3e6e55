/** A card for each device, and for each executor that has none. */

import { byId, make } from "./dom.js";
import { formatBytes, formatCount } from "./numbers.js";

/** @type {Record<string, string | undefined>} */
const TONES = { ready: "good", starting: "warn", failed: "bad", lost: "bad" };

/**
 * @param {string} id
 * @param {string} state
 */
function heading(id, state) {
  const badge = make("span", { class: `badge ${TONES[state] ?? ""}` }, state);
  return make("div", { class: "heading" }, make("code", {}, id), badge);
}

/** @param {import("./client.js").Device} device */
function deviceCard(device) {
  const used = device.memory_used ? `${formatBytes(device.memory_used)} of ` : "";
  const facts = {
    Why: device.why,
    Type: device.type.toUpperCase(),
    Takes: device.takes === "integers" ? "Only jobs in integers" : "",
    Platform: device.platform,
    Driver: device.driver,
    "Compute units": device.compute_units && formatCount(device.compute_units),
    Memory: device.memory && used + formatBytes(device.memory),
    "Jobs done": formatCount(device.jobs),
  };
  const rows = Object.entries(facts).flatMap(([name, value]) =>
    value ? [make("dt", { class: "muted" }, name), make("dd", {}, value)] : [],
  );
  const title = make("h3", {}, device.name);
  return make(
    "li",
    { class: "card" },
    heading(device.id, device.state),
    title,
    make("dl", {}, ...rows),
  );
}

/** @param {import("./client.js").Devices} found */
export function showDevices({ devices, missing }) {
  const absent = missing.map(({ executor, why }) =>
    make(
      "li",
      { class: "card absent" },
      heading(executor, "absent"),
      make("p", { class: "muted" }, why),
    ),
  );
  const cards = [...devices.map(deviceCard), ...absent];
  // A card that stays keeps the user's selection in it.
  const old = [...byId("devices").children];
  if (old.length !== cards.length) return byId("devices").replaceChildren(...cards);
  for (const [index, card] of cards.entries()) {
    if (!card.isEqualNode(old[index])) old[index].replaceWith(card);
  }
}

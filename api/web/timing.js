/** The card that says where a request's time went. */

import { stagesOf, totalTime } from "./client.js";
import { byId, make } from "./dom.js";
import { formatTime } from "./numbers.js";

/** @param {Response} response */
export function showTiming(response) {
  const stages = [...stagesOf(response)];
  const total = totalTime(response);
  const device = response.headers.get("Rasterd-Device");
  byId("timing-total").textContent = formatTime(total);
  byId("timing-where").textContent = device ? `on ${device}` : "";
  byId("timing-bar").replaceChildren(
    ...stages
      .filter(([, ms]) => ms > 0)
      .map(([stage, ms]) => {
        const piece = make("span", { "data-stage": stage });
        piece.style.setProperty("--weight", String((1000 * ms) / total));
        return piece;
      }),
  );
  byId("timing-stages").replaceChildren(
    ...stages.map(([stage, ms]) =>
      make("div", { "data-stage": stage }, make("dt", {}, stage), make("dd", {}, formatTime(ms))),
    ),
  );
}

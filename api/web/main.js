/** Starts the page, and switches between its views. */

import { viewInAddress } from "./address.js";
import { requestJson } from "./client.js";
import { byId } from "./dom.js";
import { receiveFiles } from "./files.js";
import { wordsFor } from "./notices.js";
import { PaintView } from "./paint.js";
import { loadBundled, ProcessView } from "./process.js";
import { StatusView } from "./status.js";
import { browserStorage } from "./storage.js";

const THEME_KEY = "rasterd-theme";

function offerThemes() {
  const { dataset } = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = browserStorage.get(THEME_KEY) ?? "";
  byId("theme").onclick = () => {
    const wanted = (dataset.theme || system()) === "dark" ? "light" : "dark";
    dataset.theme = wanted === system() ? "" : wanted;
    browserStorage.set(THEME_KEY, dataset.theme);
  };
}

/** @param {Record<string, {enter(): void}>} views The first is the default. */
function route(views) {
  const names = Object.keys(views);
  const current = names.find((name) => name === viewInAddress()) ?? names[0];
  for (const name of names) byId(`${name}-view`).hidden = name !== current;
  for (const link of byId("tabs").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${current}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.text} · rasterd`;
  }
  views[current].enter();
}

async function start() {
  const { ops } = await requestJson("v1/ops");
  const [{ brushes }, bundled] = await Promise.all([requestJson("v1/brushes"), loadBundled()]);
  const views = {
    process: new ProcessView({ ops, brushes }, bundled),
    paint: new PaintView({ ops, brushes }),
    status: new StatusView(bundled.sample),
  };
  addEventListener("hashchange", () => route(views));
  receiveFiles((file) => {
    if (viewInAddress() === "paint") return views.paint.open(file);
    if (byId("process-view").hidden) location.hash = "process";
    return views.process.open(file);
  });
  route(views);
}

function tryToStart() {
  byId("outage").hidden = true;
  start().catch((error) => {
    byId("outage").hidden = false;
    byId("outage-reason").textContent = wordsFor(error);
  });
}

offerThemes();
byId("outage-retry").onclick = tryToStart;
tryToStart();

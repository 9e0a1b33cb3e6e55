/** What each tool does with a drag on the canvas. */

import { chosenLayer, flattened } from "./composition.js";
import { byId } from "./dom.js";
import { apply, coverCanvas, flood, moveLayer, selectionMask } from "./edits.js";
import { keepLatest } from "./latest.js";
import { jsonOf } from "./layer_store.js";
import { announce, complain } from "./notices.js";
import { uniqueName } from "./recipes.js";
import { contains, intersection, rectOf, spanning } from "./rects.js";
import { Stroke } from "./stroke.js";

/**
 * @typedef {import("./gestures.js").Point} Point In the canvas's pixels.
 *
 * @typedef {object} Drag
 * @property {(point: Point, event: Event) => void} [move]
 * @property {() => void} [end]
 * @property {boolean} [wantsEveryPoint] Not only one for each frame.
 *
 * @typedef {object} Parts
 * @property {import("./painting.js").Painting} painting
 * @property {import("./screen.js").Screen} screen
 * @property {import("./viewport.js").Viewport} viewport
 * @property {import("./brush.js").Brush} brush
 *
 * @typedef {(parts: Parts, start: Point, event: Event) => Drag | undefined} Tool
 */

/** How often a stroke that is under way goes into the journal. */
const NOTE_MS = 200;
const LONG_NUDGE = 10;
const PAN_NUDGE = 40;
/** CSS pixels; a shorter drag is a click. */
const LEAST_DRAG = 3;

/**
 * @param {Tool} tool
 * @returns {Tool}
 */
const onVisibleLayer = (tool) => (parts, start, event) => {
  const { name, visible } = chosenLayer(parts.painting.state);
  if (visible) return tool(parts, start, event);
  announce(`${name} is hidden. Show it to change it.`);
  return undefined;
};

/** @type {Tool} */
function paint({ painting, screen, brush }, start, event) {
  const state = coverCanvas(painting.state, painting.recipes);
  const { bounds } = chosenLayer(state);
  const stroke = new Stroke({ ...brush.settings, mask: selectionMask(state) });
  /** @type {(point: Point, event: Event) => void} */
  const move = ({ x, y }, event) =>
    stroke.add({ x: x - bounds.x, y: y - bounds.y }, brush.pressureOf(event), event.timeStamp);
  const image = uniqueName();
  const note = () => painting.note(apply(state, painting.recipes, stroke.whole), stroke);
  const timer = setInterval(note, NOTE_MS);
  move(start, event);
  screen.paint(state, stroke, image);
  note();
  return {
    wantsEveryPoint: true,
    move,
    end() {
      clearInterval(timer);
      stroke.end();
      painting.edit(apply(state, painting.recipes, stroke.whole, image), stroke);
    },
  };
}

/** @type {Tool} */
function fill({ painting, brush }, start) {
  painting.edit(
    flood(painting.state, painting.recipes, spanning(start, start), brush.floodSettings),
  );
  return undefined;
}

/** @type {Tool} */
function pick({ painting, screen, brush }, start) {
  let at = start;
  async function read() {
    const pixel = spanning(at, at);
    if (!contains(rectOf(painting.state.size), pixel)) return;
    const view = flattened(painting.state);
    view.ops.push({ op: "pick", x: pixel.x + 0.5, y: pixel.y + 0.5, radius: 0 });
    /** @type {{color: number[]}} */
    const { color } = jsonOf(await screen.watch(painting.store.render(view)));
    const digits = color.map((value) =>
      Math.round(255 * value)
        .toString(16)
        .padStart(2, "0"),
    );
    if (color[3] > 0) brush.useColor(`#${digits.slice(0, 3).join("")}`);
  }
  const update = keepLatest(read, (error) => complain("Cannot pick a colour", error));
  update();
  return {
    move(point) {
      at = point;
      update();
    },
  };
}

/** @type {Tool} */
function select({ painting, viewport }, start, topic) {
  let isClick = true;
  /** @param {import("./rects.js").Rect} [selection] */
  function set(selection) {
    if (selection || painting.state.selection)
      painting.edit({ ...painting.state, selection }, topic);
  }
  return {
    move(point) {
      isClick &&= Math.hypot(point.x - start.x, point.y - start.y) * viewport.zoom < LEAST_DRAG;
      if (!isClick) set(intersection(spanning(start, point), rectOf(painting.state.size)));
    },
    end: () => isClick && set(),
  };
}

/** @type {Tool} */
function move({ painting }, start, topic) {
  const from = chosenLayer(painting.state).bounds;
  return {
    move(point) {
      const { x, y } = chosenLayer(painting.state).bounds;
      const [across, down] = [point.x - start.x, point.y - start.y].map(Math.round);
      painting.edit(moveLayer(painting.state, from.x + across - x, from.y + down - y), topic);
    },
  };
}

/** @type {Tool} */
const pan = ({ viewport }, start) => ({
  move: ({ x, y }) => viewport.panBy((x - start.x) * viewport.zoom, (y - start.y) * viewport.zoom),
});

/** @type {Record<string, Tool>} */
const TOOLS = {
  brush: onVisibleLayer(paint),
  eraser: onVisibleLayer(paint),
  fill: onVisibleLayer(fill),
  pick,
  select,
  move: onVisibleLayer(move),
  pan,
};

export class Tools {
  current = "brush";
  #buttons = [...byId("tools").querySelectorAll("button")];
  #parts;

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
    for (const button of this.#buttons) button.onclick = () => this.choose(button.value);
  }

  /** Of the mark that a press would make, in the canvas's pixels. */
  get radius() {
    return this.current === "brush" || this.current === "eraser" ? this.#parts.brush.radius : 0;
  }

  /** @param {string} name */
  choose(name) {
    this.current = byId("paint-view").dataset.tool = name;
    for (const button of this.#buttons) button.ariaPressed = String(button.value === name);
    this.#parts.brush.erases = name === "eraser";
    this.#parts.brush.preview();
  }

  /** @param {string} key Does nothing unless it is a tool's. */
  chooseByKey(key) {
    this.#buttons.find((button) => button.getAttribute("aria-keyshortcuts") === key)?.click();
  }

  /**
   * With any tool, the middle button pans and Alt picks a colour.
   * @param {Point} point
   * @param {PointerEvent | KeyboardEvent} event
   */
  begin(point, event) {
    const isMiddle = event instanceof PointerEvent && event.button === 1;
    const tool = isMiddle ? pan : event.altKey ? pick : TOOLS[this.current];
    return tool(this.#parts, point, event);
  }

  /**
   * Says whether the tool has a use of its own for an arrow key.
   * @param {number} across
   * @param {number} down
   * @param {boolean} isLong
   */
  nudge(across, down, isLong) {
    const { painting, viewport } = this.#parts;
    const step = isLong ? LONG_NUDGE : 1;
    if (this.current === "move") {
      painting.edit(moveLayer(painting.state, step * across, step * down), "nudge");
    } else if (this.current === "pan") {
      viewport.panBy(-PAN_NUDGE * step * across, -PAN_NUDGE * step * down);
    }
    return this.current === "move" || this.current === "pan";
  }
}

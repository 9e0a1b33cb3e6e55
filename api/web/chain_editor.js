/** The list of steps, each with the controls of its operation. */

import { chooseOperation } from "./catalog.js";
import { readStep } from "./chain.js";
import { byId, icon, iconButton, make, replaceRows } from "./dom.js";
import { firstCall, PRESETS } from "./examples.js";
import { field } from "./fields.js";
import { GESTURES } from "./gestures.js";

/**
 * @typedef {import("./chain.js").Step} Step
 * @typedef {import("./gestures.js").Gesture} Gesture
 *
 * @typedef {object} Host
 * @property {() => void} changed
 * @property {(steps: Step[]) => Promise<import("./client.js").Size>} sizeAfter
 * @property {(steps: Step[], gesture: Gesture) => Promise<import("./gestures.js").Point[]>} trace
 */

const FIELDS_IN_SIGHT = 4;

/** @type {Record<string, string[] | undefined>} Parameters that the daemon refuses together. */
const RIVALS = {
  "resize.scale": ["width", "height"],
  "resize.width": ["scale"],
  "resize.height": ["scale"],
  "resize.gravity": ["focus"],
  "crop.gravity": ["focus"],
  "crop.focus": ["x", "y"],
  "perspective.matrix": ["from"],
  "perspective.from": ["matrix"],
};

/** @type {Record<string, string | undefined>} Parameters that only one `method` heeds. */
const METHODS = {
  "threshold.level": "fixed",
  "threshold.radius": "adaptive",
  "threshold.offset": "adaptive",
};

export class ChainEditor {
  /** @type {Step[]} */
  #steps = [];
  /** The preset that the chain still equals. */
  #preset = Object.keys(PRESETS)[0];
  #ops;
  #context;
  #host;

  /**
   * @param {import("./client.js").Op[]} ops
   * @param {import("./fields.js").Context} context
   * @param {Host} host
   */
  constructor(ops, context, host) {
    this.#ops = ops;
    this.#context = context;
    this.#host = host;
    byId("add-step").onclick = () => chooseOperation(ops, (op) => this.#add(op));
    for (const name of Object.keys(PRESETS)) {
      const chip = byId("presets").appendChild(make("button", { class: "small" }, name));
      chip.onclick = () => {
        this.#preset = name;
        this.fitToPicture();
      };
    }
  }

  get steps() {
    return this.#steps.filter((step) => step.enabled);
  }

  /** Whether it is still the chain that the page starts with. */
  get isUntouched() {
    return this.#preset === Object.keys(PRESETS)[0];
  }

  /**
   * Follow it with fitToPicture().
   * @param {Step[]} steps
   */
  load(steps) {
    this.#steps = steps;
    this.#preset = "";
  }

  /** Call when the picture has changed, since presets and sliders depend on its size. */
  fitToPicture() {
    const calls = PRESETS[this.#preset]?.(this.#context.size);
    if (calls) this.#steps = calls.map((call) => readStep(call, this.#ops));
    this.#render();
    this.#changed(this.#preset);
  }

  /** @param {string} detail An error's text, which starts with the operation at fault, if any. */
  blame(detail) {
    const suspects = this.steps.filter((step) => detail.startsWith(`${step.op.name}:`));
    for (const step of this.#steps) {
      this.#rowOf(step)?.classList.toggle("blamed", suspects.includes(step));
    }
  }

  /** @param {Step} step */
  #rowOf(step) {
    return byId("steps").children.item(this.#steps.indexOf(step));
  }

  #changed(preset = "") {
    this.#preset = preset;
    for (const chip of byId("presets").children) {
      chip.ariaPressed = String(chip.textContent === preset);
    }
    this.#host.changed();
  }

  /** @param {Step[]} steps */
  #replace(steps) {
    this.#steps = steps;
    this.#render();
    this.#changed();
  }

  /**
   * A step that ends a chain stays last, and takes the place of another such step.
   * @param {import("./client.js").Op} op
   */
  async #add(op) {
    const size = await this.#host.sizeAfter(this.steps.filter((step) => !step.op.ends_chain));
    const added = readStep(firstCall(op, size), this.#ops);
    const body = this.#steps.filter((step) => !step.op.ends_chain);
    const end = op.ends_chain ? [] : this.#steps.filter((step) => step.op.ends_chain);
    this.#replace([...body, added, ...end]);
    const row = this.#rowOf(added);
    row?.scrollIntoView({ block: "nearest" });
    row?.querySelector("h3")?.focus();
  }

  #render() {
    const rows = this.#steps.map((step, index) => {
      const attributes = { class: step.enabled ? "step" : "step skipped", "data-key": step.key };
      return make("li", attributes, this.#header(step, index), ...this.#body(step));
    });
    replaceRows(byId("steps"), rows, byId("add-step"));
    byId("no-steps").hidden = rows.length > 0;
  }

  /**
   * @param {Step} step
   * @param {number} index
   */
  #header(step, index) {
    const { name, help } = step.op;
    const others = this.#steps.filter((other) => other !== step);
    /**
     * @param {string} direction
     * @param {number} to
     */
    const mover = (direction, to) => {
      const move = () => this.#replace([...others.slice(0, to), step, ...others.slice(to)]);
      const allowed = !step.op.ends_chain && this.#steps[to]?.op.ends_chain === false;
      return iconButton(direction, `Move ${name} ${direction}`, move, allowed);
    };
    const toggle = () => {
      step.enabled = !step.enabled;
      this.#replace(this.#steps);
    };
    return make(
      "header",
      {},
      make("h3", { title: help, tabindex: -1 }, name),
      iconButton(
        step.enabled ? "eye" : "eye-shut",
        `${step.enabled ? "Skip" : "Use"} ${name}`,
        toggle,
      ),
      mover("up", index - 1),
      mover("down", index + 1),
      iconButton("close", `Remove ${name}`, () => this.#replace(others)),
    );
  }

  /** @param {Step} step */
  #body(step) {
    const { op, values } = step;
    if (!op.params.length) return [make("p", { class: "muted" }, op.help)];
    const hideUnheeded = () => {
      const method = values.method ?? op.params.find(({ name }) => name === "method")?.default;
      for (const [index, { name }] of op.params.entries()) {
        fields[index].row.hidden = (METHODS[`${op.name}.${name}`] ?? method) !== method;
      }
    };
    /** @param {string} name */
    const changed = (name) => {
      for (const rival of RIVALS[`${op.name}.${name}`] ?? []) {
        values[rival] = "";
        fields[op.params.findIndex((param) => param.name === rival)].refresh();
      }
      hideUnheeded();
      this.#changed();
    };
    const fields = op.params.map((param) => field(param, values, this.#context, changed));
    hideUnheeded();
    const isShort = op.params.filter(({ name }) => name !== "mask").length <= FIELDS_IN_SIGHT;
    const inSight = op.params.map((param) => isShort || param.required || values[param.name]);
    const main = fields.filter((_, index) => inSight[index]).map(({ row }) => row);
    const rest = fields.filter((_, index) => !inSight[index]).map(({ row }) => row);

    /** @type {HTMLElement[]} */
    const parts = [make("div", { class: "fields" }, ...main)];
    const gesture = GESTURES[op.name];
    if (gesture) parts.push(this.#gestureButton(step, gesture, fields));
    if (rest.length) {
      const summary = make("summary", {}, `${rest.length} more`);
      parts.push(make("details", {}, summary, make("div", { class: "fields" }, ...rest)));
    }
    return parts;
  }

  /**
   * @param {Step} step
   * @param {Gesture} gesture
   * @param {{refresh(): void}[]} fields
   */
  #gestureButton(step, gesture, fields) {
    const label = `${gesture.label} on the picture`;
    const button = make("button", { class: "small" }, icon("target"), label);
    button.onclick = async () => {
      const path = await this.#host.trace(this.steps.slice(0, this.steps.indexOf(step)), gesture);
      if (!path.length) return;
      for (const [name, value] of Object.entries(gesture.read(path, step.values))) {
        step.values[name] = String(value);
      }
      for (const { refresh } of fields) refresh();
      this.#changed();
    };
    return button;
  }
}

/** A labelled control for each type of parameter in /v1/ops. */

import { make, setShare } from "./dom.js";
import { chooseFile } from "./files.js";
import { sliderScale } from "./ranges.js";

/**
 * @typedef {import("./client.js").Param} Param
 *
 * @typedef {object} Context
 * @property {import("./client.js").Size} size Of the picture, for the reach of sliders.
 * @property {string[]} [brushes]
 * @property {Map<string, File>} [images] Second images by name; a chosen file joins them.
 *
 * @typedef {(value: string) => void} Setter The empty string leaves the parameter out.
 * @typedef {{parts: HTMLElement[], show: Setter}} Control The label is for the last part.
 * @typedef {(param: Param, set: Setter, context: Context) => Control} ControlMaker
 */

const NEW_FILE = "+";
let fieldsMade = 0;

/** @param {Param} param */
const defaultOf = (param) => String(param.default ?? "");

/** @type {ControlMaker} */
function numberControl(param, set, { size }) {
  const scale = sliderScale(param, size);
  const slider = make("input", { type: "range", class: "slider", max: scale.steps });
  slider.ariaLabel = `${param.name} slider`;
  const box = make("input", {
    type: "number",
    min: param.min ?? false,
    max: param.max ?? false,
    step: param.type === "number" ? "any" : param.odd ? 2 : 1,
    placeholder: defaultOf(param) || (param.required ? "" : "auto"),
  });
  /** @type {Setter} */
  function mark(value) {
    slider.classList.toggle("unset", !value);
    slider.setAttribute("aria-valuetext", value || "automatic");
    setShare(slider, slider.valueAsNumber / scale.steps);
  }
  /** @type {Setter} */
  function moveSlider(value) {
    slider.valueAsNumber = value ? scale.positionOf(Number(value)) : 0;
    mark(value);
  }
  slider.oninput = () => {
    box.value = String(scale.valueAt(slider.valueAsNumber));
    mark(box.value);
    set(box.value);
  };
  box.oninput = () => {
    if (box.validity.badInput) return;
    moveSlider(box.value || defaultOf(param));
    set(box.value);
  };
  return {
    parts: [slider, box],
    show(value) {
      box.value = value;
      moveSlider(value);
    },
  };
}

/** @type {ControlMaker} */
function booleanControl(_, set) {
  const box = make("input", { type: "checkbox" });
  box.onchange = () => set(String(box.checked));
  return { parts: [box], show: (value) => Object.assign(box, { checked: value === "true" }) };
}

/**
 * @param {HTMLElement[]} options
 * @param {Setter} set
 * @returns {Control}
 */
function menu(options, set) {
  const select = make("select", {}, ...options);
  select.onchange = () => set(select.value);
  return { parts: [select], show: (value) => Object.assign(select, { value }) };
}

/** @type {ControlMaker} */
function choiceControl(param, set) {
  const options = (param.choices ?? []).map((choice) => new Option(choice));
  const unset = defaultOf(param) ? [] : [new Option(param.unset ?? "auto", "")];
  return menu([...unset, ...options], set);
}

/** @type {ControlMaker} */
function brushControl(_, set, { brushes = [] }) {
  /** @type {Map<string, HTMLElement>} */
  const groups = new Map();
  for (const brush of brushes) {
    const cut = brush.lastIndexOf("/");
    const label = cut < 0 ? "other" : brush.slice(0, cut);
    const group = groups.get(label) ?? make("optgroup", { label });
    group.append(new Option(brush.slice(cut + 1).replaceAll("_", " "), brush));
    groups.set(label, group);
  }
  return menu([new Option("plain round", ""), ...groups.values()], set);
}

/** @type {ControlMaker} */
function imageControl(param, set, { images = new Map() }) {
  const select = make("select");
  let current = "";
  /** @type {Setter} */
  function show(value) {
    const files = [...images].map(([name, file]) => new Option(file.name, name));
    const none = param.required ? [] : [new Option("none", "")];
    select.replaceChildren(...none, ...files, new Option("Choose a file…", NEW_FILE));
    select.value = current = value;
  }
  /** @type {Setter} */
  function choose(value) {
    show(value);
    set(value);
  }
  // Another field may have added a file.
  select.onfocus = () => show(current);
  select.onchange = () => {
    if (select.value !== NEW_FILE) return choose(select.value);
    show(current);
    chooseFile((file) => {
      const name = `file${images.size}`;
      images.set(name, file);
      choose(name);
    });
  };
  return { parts: [select], show };
}

/** @type {ControlMaker} */
function colorControl(param, set) {
  const picker = make("input", { type: "color", "aria-label": `${param.name} picker` });
  const text = make("input", { type: "text", spellcheck: "false", placeholder: "rrggbb[aa]" });
  /** @type {Setter} */
  function showInPicker(value) {
    const digits = value.match(/^#?([\da-f]{6})/i)?.[1];
    picker.value = `#${digits ?? (value === "black" ? "000000" : "ffffff")}`;
  }
  picker.oninput = () => {
    const alpha = text.value.match(/^#?[\da-f]{6}([\da-f]{2})$/i)?.[1] ?? "";
    text.value = picker.value.slice(1) + alpha;
    set(text.value);
  };
  text.onchange = () => {
    showInPicker(text.value);
    set(text.value.trim().replace("#", ""));
  };
  return {
    parts: [picker, text],
    show(value) {
      text.value = value;
      showInPicker(value);
    },
  };
}

/**
 * A chain has text as a JSON string, so that it may hold commas and brackets.
 * @type {ControlMaker}
 */
function textControl(param, set) {
  const area = make("textarea", { rows: param.required ? 2 : 1, dir: "auto" });
  area.oninput = () => set(area.value && JSON.stringify(area.value));
  return {
    parts: [area],
    show(value) {
      try {
        area.value = JSON.parse(value);
      } catch {
        area.value = value;
      }
    },
  };
}

/**
 * Numbers may be parted by spaces and lines too, so that a kernel can be laid out as a square.
 * @type {ControlMaker}
 */
function listControl(param, set) {
  const area = make("textarea", { spellcheck: "false", placeholder: "numbers, with commas" });
  area.oninput = () => {
    const text = area.value.trim();
    set(text.startsWith("[") ? text : (text.match(/[^\s,]+/g) ?? []).join(","));
  };
  return {
    parts: [area],
    show(value) {
      if (param.type !== "numbers") {
        area.value = value.startsWith("[") ? value : value.replace(/([^,]+,[^,]+),/g, "$1 ");
        area.rows = 3;
        return;
      }
      const numbers = value.split(",");
      const across =
        { matrix: 3, from: 4, kernel: Math.sqrt(numbers.length) }[param.name] ?? Infinity;
      const parted = numbers.map((number, index) => number + ((index + 1) % across ? ", " : "\n"));
      area.value = parted.join("").replace(/[,\s]+$/, "");
      area.rows = area.value.split("\n").length;
    },
  };
}

/** @type {Record<string, ControlMaker | undefined>} */
const CONTROLS = {
  integer: numberControl,
  number: numberControl,
  boolean: booleanControl,
  choice: choiceControl,
  brush: brushControl,
  image: imageControl,
  color: colorControl,
  text: textControl,
};

/**
 * A row that edits `values[param.name]`. After changing the value from outside, call `refresh`.
 * @param {Param} param
 * @param {import("./chain.js").Values} values
 * @param {Context} context
 * @param {(name: string) => void} changed
 */
export function field(param, values, context, changed, label = param.name.replaceAll("_", " ")) {
  /** @type {Setter} */
  function set(value) {
    values[param.name] = value;
    changed(param.name);
  }
  const { parts, show } = (CONTROLS[param.type] ?? listControl)(param, set, context);
  const id = `field-${++fieldsMade}`;
  parts[parts.length - 1].id = id;
  const attributes = { class: "field", title: param.help ?? "", "data-param": param.name };
  const row = make("div", attributes, make("label", { for: id }, label), ...parts);
  const refresh = () => show(values[param.name] || defaultOf(param));
  refresh();
  return { row, refresh };
}

/** Finding and making elements. Strings only ever become text nodes, never markup. */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`#${id} is no ${type.name}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/** @param {string} id */
export const buttonById = (id) => find(id, HTMLButtonElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false || name.startsWith("aria-")) element.setAttribute(name, String(value));
  }
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {Node[]} children
 */
export function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {string} name A symbol of index.html, without its prefix. */
export const icon = (name) => makeSvg("svg", {}, makeSvg("use", { href: `#i-${name}` }));

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} action
 */
export function iconButton(name, label, action, enabled = true) {
  const attributes = { class: "quiet small icon", title: label, "aria-label": label };
  const button = make("button", { ...attributes, disabled: !enabled }, icon(name));
  button.onclick = action;
  return button;
}

/**
 * Replaces a list's rows. The keyboard's focus stays at the same place in the row with the same
 * `data-key`, or goes to `fallback`.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} rows
 * @param {HTMLElement} fallback
 */
export function replaceRows(list, rows, fallback) {
  /** @param {Element | null | undefined} row */
  const buttonsOf = (row) => [...(row?.querySelectorAll("button") ?? [])];
  const focused = document.activeElement;
  const row = list.contains(focused) ? focused?.closest("li") : null;
  const place = buttonsOf(row).findIndex((button) => button.contains(focused));
  list.replaceChildren(...rows);
  if (!row) return;
  const buttons = buttonsOf(rows.find((other) => other.dataset.key === row.dataset.key));
  const enabled = [buttons[place], ...buttons].find((button) => button && !button.disabled);
  (enabled ?? fallback).focus();
}

/**
 * @param {HTMLElement} element
 * @param {number} share From 0 to 1; style sheets read it as --share.
 */
export function setShare(element, share) {
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

/**
 * Shows the text, or hides the element if there is none.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function showText(element, text) {
  // Setting the same text again would have a screen reader repeat it.
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/**
 * @param {HTMLImageElement} image
 * @param {Blob} blob
 */
export function showBlob(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

/**
 * Where a pointer is, in the pixels of a picture that fills the element.
 * @param {MouseEvent} event
 * @param {Element} element
 * @param {import("./client.js").Size} size
 */
export function pixelUnder(event, element, size) {
  const box = element.getBoundingClientRect();
  return {
    x: ((event.clientX - box.left) / box.width) * size.width,
    y: ((event.clientY - box.top) / box.height) * size.height,
  };
}

/** @type {Record<string, [number, number] | undefined>} */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

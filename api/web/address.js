/** The page's own URL, which holds a view's state after its name: #process?ops=invert&format=png */

/** Commas, brackets and slashes mean nothing in a query, and are easier to read as they are. */
const READABLE = /%(2C|28|29|3D|2F|3A)/g;

/** @param {Record<string, string>} values */
export const writeQuery = (values) =>
  String(new URLSearchParams(values)).replace(READABLE, decodeURIComponent);

export const viewInAddress = () => location.hash.slice(1).split("?")[0];

/** Empty if the address holds no state. */
export const queryInAddress = () => location.hash.match(/\?(.*)$/s)?.[1] ?? "";

/**
 * It adds no entry to the history, which a dragged slider would fill.
 * @param {string} view
 * @param {string} query
 */
export function showInAddress(view, query) {
  try {
    history.replaceState(null, "", query ? `#${view}?${query}` : `#${view}`);
  } catch {
    // Browsers limit how often that may change. A later call catches up.
  }
}

/** Small values that outlast a reload. If the browser's storage is off or full, they last till then. */

/** @param {"localStorage" | "sessionStorage"} area Even reading this property may throw. */
function storageIn(area) {
  /** @type {Map<string, string>} */
  const refused = new Map();
  return {
    /** @param {string} key */
    get(key) {
      try {
        return refused.get(key) ?? window[area].getItem(key);
      } catch {
        return null;
      }
    },
    /**
     * @param {string} key
     * @param {string} value
     */
    set(key, value) {
      try {
        window[area].setItem(key, value);
        refused.delete(key);
      } catch {
        refused.set(key, value);
      }
    },
  };
}

export const browserStorage = storageIn("localStorage");
export const tabStorage = storageIn("sessionStorage");

// Unfinished work, kept in this browser so that it survives a reload and needs no connection.

const PREFIX = "crowdops:";
const KEPT_FOR = 30 * 24 * 3600 * 1000;

/** @param {string} key @returns {any} */
export function recall(key) {
  return JSON.parse(localStorage.getItem(PREFIX + key) ?? "{}").value;
}

/** @param {string} key @param {unknown} value */
export function keep(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify({ value, at: Date.now() }));
  } catch {
    // Storage is full. The work is still on the page, and can be submitted.
  }
}

/** @param {string} key */
export function forget(key) {
  localStorage.removeItem(PREFIX + key);
}

for (const key of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
  if (Date.now() - JSON.parse(localStorage.getItem(key)).at > KEPT_FOR) localStorage.removeItem(key);
}

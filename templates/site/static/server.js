// Talking to the server, and telling the worker how it went.

/** @typedef {{ok: boolean, status: number, body: any}} Reply */

const LONGEST_PAUSE = 5000;
const TIME_LIMIT = 30000;
const csrf = document.querySelector('meta[name="csrf"]').getAttribute("content");
const message = document.getElementById("message");

/**
 * Show a line over the work. Empty text hides it.
 * @param {string} text
 * @param {{calm?: boolean, link?: [label: string, address: string]}} [options]
 */
export function say(text, { calm = false, link } = {}) {
  message.textContent = text;
  message.hidden = !text;
  message.classList.toggle("calm", calm);
  if (link)
    message.append(Object.assign(document.createElement("a"), { textContent: link[0], href: link[1] }));
}

/**
 * Keep trying until the server answers. Every request of ours is safe to repeat.
 * @template T
 * @param {string} address
 * @param {RequestInit} options
 * @param {(response: Response) => Promise<T>} read
 * @returns {Promise<T>}
 */
async function persist(address, options, read) {
  for (let pause = 250, failed = false; ; pause = Math.min(2 * pause, LONGEST_PAUSE), failed = true) {
    try {
      const headers = { "content-type": "application/json", "x-csrf-token": csrf };
      const response = await fetch(address, {
        ...options,
        headers,
        ...(options.body && { signal: AbortSignal.timeout(TIME_LIMIT) }),
      });
      if (response.status < 500 && response.status !== 429) {
        const result = await read(response);
        if (failed) say("");
        return result;
      }
    } catch {
      // The connection dropped.
    }
    say("No answer from the server. Your work is kept, and we keep trying…", { calm: true });
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** @param {Response} response @returns {Promise<Reply>} */
async function asReply(response) {
  const isOurs = response.headers.get("content-type") === "application/json";
  const body = isOurs ? await response.json() : { message: `The request was refused (${response.status}).` };
  return { ok: isOurs && response.ok, status: response.status, body };
}

/** @param {string} address @param {object} content @returns {Promise<Reply>} */
export function post(address, content) {
  return persist(address, { method: "POST", body: JSON.stringify(content) }, asReply);
}

/** Rejects with the server's reason. @param {string} address @returns {Promise<FormData>} */
export async function get(address) {
  const got = await persist(address, {}, async (response) =>
    response.ok ? response.formData() : asReply(response),
  );
  if (got instanceof FormData) return got;
  throw new Error(got.body.message);
}

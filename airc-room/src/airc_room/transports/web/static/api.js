// Talks to the room. The token is no cookie, which other ports of this host would get.

const SILENCE_MS = 35_000; // Three of the server's heartbeats.

export class Refusal extends Error {}

export const token = {
  get: () => localStorage.getItem("token"),
  set: (value) => localStorage.setItem("token", value),
  clear: () => localStorage.removeItem("token"),
};

export async function request(path, options = {}) {
  const headers = { authorization: `Bearer ${token.get()}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The room does not answer.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const isRefused = [401, 403].includes(response.status);
  throw new (isRefused ? Refusal : Error)(detail ?? `The room answered ${response.status}.`);
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  const response = await request(path, { method: "POST", body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Follows the event stream until the token is refused. EventSource can't send a header.
export async function follow(hear) {
  let cursor = null;
  for (let delay = 250; ; delay = Math.min(delay * 2, 4000)) {
    const stop = new AbortController();
    let timer;
    try {
      const path = `events?rich=true${cursor === null ? "" : `&after=${cursor}`}`;
      const { body } = await request(path, { signal: stop.signal });
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = ""; ; delay = 250) {
        clearTimeout(timer);
        timer = setTimeout(() => stop.abort(), SILENCE_MS);
        const { value, done } = await reader.read();
        if (done) break;
        const blocks = (rest + value).split("\n\n");
        rest = blocks.pop();
        for (const block of blocks) {
          const field = (name) => block.match(new RegExp(`^${name}: (.*)$`, "m"))?.[1];
          cursor = field("id") ?? cursor;
          if (field("event")) hear(field("event"), JSON.parse(field("data")));
        }
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    clearTimeout(timer);
    stop.abort();
    hear("offline");
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

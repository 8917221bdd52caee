// The search dialog. A hit opens its thread at that message.

import { get } from "./api.js";
import { $, coalesced, el, fill, when } from "./dom.js";
import { state } from "./state.js";

export function openSearch() {
  $("search").showModal();
  $("query").select();
}

function hit({ id, thread_id, sender, text, ts }) {
  const title = state.threads.find((t) => t.id === thread_id)?.title ?? `thread ${thread_id}`;
  return el(
    "a.hit", { href: `#thread=${thread_id}&message=${id}`, onclick: () => $("search").close() },
    el("small", null, el("bdi", null, sender), ` in ${title}, ${when(ts)}`), text.slice(0, 400),
  );
}

$("query").oninput = coalesced(async () => {
  const words = $("query").value.trim().slice(0, 500);
  const hits = await get(`search?q=${encodeURIComponent(words)}`);
  fill($("hits"), hits.length ? hits.map(hit) : words && el("small", null, "No message matches."));
});

$("search").onkeydown = (event) => {
  const stops = [$("query"), ...$("hits").querySelectorAll("a")];
  const here = stops.indexOf(document.activeElement);
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (by) stops[here + by]?.focus();
  else if (event.key === "Enter" && !here) stops[1]?.click();
  else if (event.key === "Escape") $("search").close();
  else return;
  event.preventDefault();
};

// Threads and LAN rooms, with their badges and the total in the tab's title.

import { post } from "./api.js";
import { $, el, fill } from "./dom.js";
import { state, watch } from "./state.js";

const capped = (count) => (count > 99 ? "99+" : count ? String(count) : "");

export async function goTo({ thread_id, to }) {
  location.hash = `thread=${thread_id ?? (await post("lan/threads", { to })).id}`;
  delete $("app").dataset.drawer;
}

export function step(by) {
  const rows = [...$("sidebar").querySelectorAll(".row")];
  const here = rows.findIndex((row) => row.ariaCurrent);
  rows.at((here + by) % rows.length)?.click();
}

function row(place, mark) {
  const { thread_id: id, title, unread } = place;
  const isHere = id === state.thread?.id;
  return el(
    `button.row.${unread ? "unread" : ""}`,
    { onclick: () => goTo(place), ariaCurrent: isHere ? "page" : null, value: id ?? "", title },
    el("span.mark", { ariaHidden: "true" }, mark),
    el("span.name", null, title),
    state.approvals.some((a) => a.thread_id === id) &&
      el("span.badge.waiting", { title: "Waits for approval" }, "!"),
    el("span.badge.count", null, capped(unread)),
  );
}

function lanRow(talk) {
  const peer = state.lan.peers.find((p) => p.conversation === talk.id);
  if (peer) return row({ ...talk, title: peer.human }, el(`i.dot.${peer.online ? "on" : ""}`));
  return row({ ...talk, title: talk.id === "all" ? "Everybody" : talk.id.slice(5) }, "#");
}

watch(() => {
  const talks = (state.lan?.conversations ?? []).map((talk) => {
    const counted = state.threads.find((t) => t.id === talk.thread_id)?.unread ?? 0;
    return { ...talk, unread: Math.max(talk.unread, counted) };
  });
  const threads = state.threads.filter((t) => !talks.some((talk) => talk.thread_id === t.id));
  const mark = ({ space }) => (space === "local" ? "#" : space[0].toUpperCase());
  fill($("threads"), threads.map((t) => row({ ...t, thread_id: t.id }, mark(t))));
  fill($("lan-rooms"), state.lan && [el("h2", null, "LAN"), talks.map(lanRow)]);
  const total = capped([...threads, ...talks].reduce((sum, { unread }) => sum + unread, 0));
  $("total").textContent = total;
  document.title = `${total && `(${total}) `}${state.thread ? `${state.thread.title} - ` : ""}airc`;
});

// What the page knows of the room. Each change redraws whoever watches.

import { get } from "./api.js";
import { coalesced } from "./dom.js";

export const state = {
  room: null, thread: null, threads: [], lan: null, approvals: [], turns: [], receipts: [],
};

const watchers = [];
export const watch = (draw) => watchers.push(draw);

export function update(changes) {
  Object.assign(state, changes);
  for (const draw of watchers) draw();
}

const loader = (name) => coalesced(async () => update({ [name]: await get(name) }));

export const refresh = {
  room: loader("room"),
  threads: loader("threads"),
  approvals: loader("approvals"),
  lan: coalesced(async () => {
    if (!state.room.is_operator) return;
    const lan = await get("lan");
    const isOnLan = lan && state.thread?.space.startsWith("lan:");
    update({ lan, receipts: isOnLan ? await get(`threads/${state.thread.id}/receipts`) : [] });
  }),
};

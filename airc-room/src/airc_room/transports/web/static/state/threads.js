// The list of threads, and which one the address bar names.

import { dropShownAnswers } from "./answers.js";
import { coalesced, get, patiently, post, request } from "./api.js";
import { hasWords, offerBack } from "./drafts.js";
import { afterChange } from "./erasure.js";
import { save } from "./saved.js";
import { openThread, state, toast, update } from "./store.js";
import * as timeline from "./timeline.js";

const PAGE = 100;
const stale = new Set();
let pages = 1, isListStale = false;

async function listed(query) {
  const starts = Array.from({ length: pages }, (_, n) => n * PAGE);
  return (await Promise.all(starts.map((offset) => get(`threads?limit=${PAGE}&offset=${offset}&${query}`)))).flat();
}

// Threads with news are listed however far down they are, so that no badge is lost.
async function loadList() {
  const [active, archived, unread] = await Promise.all([
    listed("archived=false"), state.showsArchived ? listed("archived=true") : [], get("threads?unread=true&limit=1000"),
  ]);
  const threads = new Map([...active, ...archived, ...unread].map((thread) => [thread.id, thread]));
  for (const id of [state.room.main_thread, state.threadId].filter((id) => id && !threads.has(id))) {
    if (state.threads.has(id)) threads.set(id, state.threads.get(id));
    stale.add(id);
  }
  for (const id of Object.keys(state.drafts).map(Number)) if (!threads.has(id)) stale.add(id);
  update({ threads, hasMoreThreads: Math.max(active.length, archived.length) === pages * PAGE });
}

async function loadOne(id) {
  const thread = await get(`threads/${id}`).catch((error) => {
    if (error.isPassing || error.status === 401 || error.status >= 500) throw error;
  });
  if (thread) state.threads.set(id, thread);
  else if (state.threads.delete(id)) afterChange();
  update(thread && id === state.goneId ? { goneId: null } : {});
  if (thread) return;
  if (id !== state.threadId) return offerBack(id);
  // Were the page to move on, the rest of a sentence would go into another thread.
  if (hasWords(id)) {
    timeline.clear();
    return update({ goneId: id });
  }
  toast("That thread is deleted, or you are not one of its members.");
  location.replace(`#thread=${state.room.main_thread}`);
}

// One job for both, so that an older answer never overwrites a newer one.
const load = coalesced(async () => {
  if (isListStale || stale.size > 10) {
    isListStale = false;
    stale.clear();
    await patiently(loadList);
  }
  for (const id of [...stale]) {
    stale.delete(id);
    await patiently(() => loadOne(id));
  }
  if (openThread()) localStorage.setItem("thread", JSON.stringify(openThread()));
});

export function refreshThread(id) {
  stale.add(id);
  load();
}

export function refreshThreads() {
  isListStale = true;
  load();
}

export function showMore() {
  pages += 1;
  refreshThreads();
}

export function showArchived(isShown) {
  update({ showsArchived: isShown });
  refreshThreads();
}

export function goTo(threadId) {
  location.hash = `thread=${threadId}`;
  update({ drawer: null });
}

export async function create(body) {
  const thread = await post("threads", body);
  state.threads.set(thread.id, thread);
  goTo(thread.id);
}

export const change = (id, changes) => request("PATCH", `threads/${id}`, changes).then(() => refreshThread(id));
export const setMember = (id, name, isMember) =>
  request(isMember ? "PUT" : "DELETE", `threads/${id}/members/${encodeURIComponent(name)}`).then(() => refreshThread(id));

// Deletes a thread or, with `part`, one's own place in it.
export async function discard(id, part = "") {
  await request("DELETE", `threads/${id}${part}`);
  save(`draft/${id}`, null);
  goTo(state.room.main_thread);
  refreshThread(id);
}

// The page switches at once, also in an outage, and the messages follow.
export async function navigate() {
  const { hash } = location, place = new URLSearchParams(hash.slice(1)), messageId = Number(place.get("message"));
  if (place.has("token")) return location.reload();
  if (messageId && !place.has("thread")) { // A citation.
    const cited = await get(`messages/${messageId}`).catch((error) => toast(error.message));
    if (hash !== location.hash) return;
    if (cited) return location.replace(`#thread=${cited.thread_id}&message=${cited.id}`);
    if (state.threadId) return history.replaceState(null, "", `#thread=${state.threadId}`);
  }
  const last = JSON.parse(localStorage.getItem("thread"));
  const threadId = Number(place.get("thread")) || last?.id || state.room.main_thread;
  if (last?.id === threadId && !state.threads.has(threadId)) state.threads.set(threadId, last);
  if (!place.has("thread")) history.replaceState(null, "", `#thread=${threadId}`);
  if (state.goneId) refreshThread(state.goneId);
  dropShownAnswers();
  update({ threadId, goneId: null, drawer: null, receipts: [] });
  refreshThread(threadId);
  if (messageId && place.has("thread")) timeline.open(messageId);
  else timeline.openAtUnread();
}

// A DM is called by the other side's name, and a channel's main thread by the channel's.
export function titleOf({ title, is_dm, persona, members, channel }) {
  if (!is_dm) return (title === "main" && channel) || title;
  return persona ?? members.find((name) => name !== state.room.name) ?? title;
}

// Such as a revoked person, whose place in the thread is kept.
export const withoutLogin = ({ members }) => members.filter((name) => !state.room.people.some((person) => person.name === name));

export function badges(thread) {
  const isSeen = thread.id === state.threadId && timeline.isReading();
  return isSeen ? { unread: 0, mentions: 0 } : thread;
}

// The open thread's title, who can read it, and its menu.

import { openThread, state, update } from "../state/store.js";
import { titleOf, withoutLogin } from "../state/threads.js";
import { button, el, iconButton } from "./parts.js";
import { unreadTotal } from "./sidebar.js";
import { openThreadMenu } from "./thread_dialogs.js";

function readers({ is_private, is_dm, members, space, channel }) {
  const gone = withoutLogin({ members });
  if (is_dm) return gone.length ? "Direct message, with somebody who has no login" : "Direct message";
  if (is_private) return `Private: ${members.map((name) => (gone.includes(name) ? `${name} (no login)` : name)).join(", ")}`;
  if (channel) return `What you write here goes to ${channel}`;
  return space === "local" ? state.room.topic : "What you write here leaves this machine";
}

function openDrawer(drawer) {
  update({ drawer });
  requestAnimationFrame(() => document.querySelector(`#${drawer} button`)?.focus());
}

export function Header() {
  const thread = openThread();
  return el(
    "header", null,
    iconButton("Show threads", ["\u2630", el("span.badge", { id: "total" }, unreadTotal())], () => openDrawer("sidebar"), { id: "show-sidebar" }),
    el("div.titles", null,
      el("h1", { id: "title" }, thread ? titleOf(thread) : "\u2026"),
      thread && el("div.about", null,
        thread.is_archived && el("span.tag", null, "archived"),
        thread.label && el("span.tag.caution", { id: "label", title: thread.label }, thread.label),
        el("span", { id: "subtitle" }, readers(thread)))),
    thread && iconButton("Thread actions", "\u22ef", openThreadMenu, { "aria-haspopup": "dialog" }),
    button("People", () => openDrawer("contacts"), "", { id: "show-contacts" }),
  );
}

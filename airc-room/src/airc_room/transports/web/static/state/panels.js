// What plugins add to the page. The page imports `panel.js` from a plugin's `panel_dir()`. That file
// imports `addPanel` from "../../state/panels.js", and calls it with any of the functions below.
// features/notes/page/panel.js is a short example.
//
// buttons()               Elements for the foot of the sidebar.
// sections()              {id, title, places} for each further list of threads in the sidebar.
// contacts()              Elements for the list of people and agents.
// names()                 [name, hint] pairs, which complete after "@".
// afterMessage(message)   Elements to show after a message's time.
// belowMessage(message)   Elements to show below its text.
// inWhy(message)          Elements for a message's "Why?".
// aboveComposer()         Elements that stay in view between the open thread and its message box.
// hear(name, data)        Is called with each event of the page's stream, and returns nothing.
// beforeSavingPersona(handle, unsaved)        Elements above Save, as a persona is edited.
// belowPersona(handle, unsaved, onReplaced)   Elements below it. Call onReplaced(news) if you have
//                                             rewritten the persona.

const panels = [];

export const addPanel = (panel) => panels.push(panel);

// Calls that part of each panel that has it, and joins the results.
export const fromPanels = (part, ...args) => panels.flatMap((panel) => panel[part]?.(...args) ?? []);

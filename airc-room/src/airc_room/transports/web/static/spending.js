// A chart of spending: a bar for each day, stacked by agent.

import { get } from "./api.js";
import { $, el, fill } from "./dom.js";

const compact = new Intl.NumberFormat("en", { notation: "compact" });
const UNITS = {
  usd: { name: "Dollars", show: (n) => `$${n.toFixed(n && n < 1 ? 3 : 2)}` },
  tokens: { name: "Tokens", show: (n) => compact.format(n) },
};

export async function openSpending() {
  const usage = await get("usage");
  draw(usage, usage.spending.some((row) => row.usd) ? "usd" : "tokens");
  $("spending").showModal();
}

function draw(usage, unit) {
  const { days, spending } = usage, { show } = UNITS[unit];
  const sum = (rows) => rows.reduce((total, row) => total + row[unit], 0);
  const byAgent = Map.groupBy(spending, (row) => row.agent), agents = [...byAgent.keys()].sort();
  const byDay = Map.groupBy(spending, (row) => row.day);
  const most = Math.max(...[...byDay.values()].map(sum), Number.MIN_VALUE);
  function swatch(agent, title = "") {
    const node = el("i.swatch", { title });
    node.style.setProperty("--hue", 275 + agents.indexOf(agent) * 137.5);
    return node;
  }
  function bar(day) {
    const rows = byDay.get(day) ?? [];
    const parts = rows.map((row) => {
      const part = swatch(row.agent, `${day}, ${row.agent}: ${show(row[unit])}`);
      part.style.height = `${(170 * row[unit]) / most}px`;
      return part;
    });
    const total = sum(rows) && el("small.sum", null, show(sum(rows)));
    return el("div.bar", null, total, parts, el("small", null, day.slice(8)));
  }
  fill(
    $("spending"),
    el("header", null,
      el("h1", null, `${show(sum(spending))}${unit === "tokens" ? " tokens" : ""} in ${days.length} days`),
      Object.entries(UNITS).map(([key, { name }]) =>
        el("button", { ariaPressed: String(key === unit), onclick: () => draw(usage, key) }, name)),
      el("button.icon", { ariaLabel: "Close", onclick: () => $("spending").close() }, "\u00d7")),
    el("div.chart", null, days.map(bar)),
    el("div.legend", null, agents.map((agent) =>
      el("span", null, swatch(agent), agent, el("small", null, show(sum(byAgent.get(agent))))))),
    spending.some((row) => row.unpriced) &&
      el("small", null, "Dollars leave out calls with no known price. Set one under [prices]."),
  );
}

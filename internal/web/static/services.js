// The table of every service, with its search.

import { remember, serviceLink, setting } from "./address.js";
import { budgetLeft } from "./budgets.js";
import { conditionBadge, conditions } from "./conditions.js";
import { isReport, report } from "./data.js";
import { el, empty, name, stacked, table, toned } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { headroomText } from "./sizing.js";

const FIRST_ROWS = 30;

export function serviceList() {
  let status, host;
  const [summary, chips, list] = [el("p.subtitle"), el("div.chips", { role: "group", "aria-label": "Filter by condition" }), el("div")];
  const search = el("input", {
    type: "search", value: setting("search"), placeholder: "Search services and VMs  ( / )", "aria-label": "Search services and VMs",
    oninput: () => change({ search: search.value, all: null }),
    onkeydown: (event) => event.key === "Enter" && list.querySelector("tbody a")?.click(),
  });

  function change(settings) {
    remember(settings);
    draw();
  }

  function draw() {
    if (!status) return;
    fill(summary,
      isReport ? "Over the whole period: longest in trouble first, then slowest." : "Worst first.",
      status.services_left_out > 0 && ` A filter or the cap leaves out ${status.services_left_out} more.`,
      status.training_lag_seconds > 600 && ` Training is ${format.duration(status.training_lag_seconds)} behind.`,
    );
    fill(chips, conditionChips(status.services, change));
    fill(list, rows(status.services, host, change));
  }

  return {
    element: el("section.services", null, el("div.heading", null, el("div", null, el("h2", null, "Services"), summary), chips, search), list),
    show(...latest) {
      const arriving = !status;
      [status, host] = latest;
      draw();
      if (arriving && (setting("condition") || setting("search"))) list.scrollIntoView({ block: "nearest" });
    },
  };
}

/** Reports whether an objective that is met now will probably be missed within the hour. */
export const likelyMiss = (s, q) => !isReport && !s.incident && !q.missed && q.miss_within_hour > 0.5;

const filters = {
  ...conditions,
  likely: { label: "Miss likely", tone: "warn", help: "An objective will probably be missed at some time within the hour.", test: (s) => s.qos.some((q) => likelyMiss(s, q)) },
  budget: { label: "Budget at risk", tone: "warn", help: "An error budget is spent, burning, or will run out.", test: (s) => s.budget?.at_risk },
};

const passes = (s, filter) => filter === null || s.condition === filter || filters[filter]?.test?.(s);

function conditionChips(all, change) {
  return Object.entries(filters).map(([condition, { label, tone, help }]) => {
    const n = all.filter((s) => passes(s, condition)).length;
    const pressed = setting("condition") === condition;
    const attributes = { "aria-pressed": pressed, "data-key": condition, title: help, onclick: () => change({ condition: pressed ? null : condition }) };
    return (n > 0 || pressed) && el(`button.chip.${tone}`, attributes, el("b", null, String(n)), ` ${label}`);
  });
}

/** Returns the services that have every word, with those of exactly that name first. */
function matching(services, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const names = (s) => [s.id, `${s.vm} ${s.service}`, s.service, s.service.split("/").at(-1), s.vm, s.vm_title ?? ""].map((text) => text.toLowerCase());
  const rank = (s) => [...names(s), words.join(" ")].indexOf(words.join(" "));
  const found = services.filter((s) => words.every((word) => `${s.id} ${s.vm_title ?? ""}`.toLowerCase().includes(word)));
  return words.length > 0 ? found.sort((a, b) => rank(a) - rank(b)) : found;
}

function rows(services, host, change) {
  if (services.length === 0) {
    return empty("No service has had traffic yet. ", !isReport && [el("a", { href: "#/sources" }, "Sources"), " shows what qosd can read, and what is missing."]);
  }
  const found = matching(services, setting("search") ?? "").filter((s) => passes(s, setting("condition")));
  if (found.length === 0) return empty("No service matches.");
  const shown = setting("all") ? found : found.slice(0, FIRST_ROWS);
  return [
    el("div.card.flush.overview", null, table(isReport ? periodColumns(services) : liveColumns(services, host), shown, (s) => s.id)),
    shown.length < found.length && el("button.more", { onclick: () => change({ all: 1 }) }, `Show all ${found.length} services`),
  ];
}

export const eachQoS = (status) => status.services.flatMap((s) => s.qos.map((q) => ({ s, q })));

const focus = (s) => s.qos.find((q) => q.metric === s.focus);
const estimate = (q, e) => stacked(format.value(q.metric, e.value), format.band(q.metric, e));
const inTrouble = (q) => q?.anomaly || q?.missed;
const worstOdds = (s) => s.qos.map((q) => q.miss_within_hour).filter((p) => p != null).sort((a, b) => b - a)[0];

const nameColumn = { title: "Service", cell: (s) => serviceLink(s.id, stacked(name(s.service || s.vm), name(s.vm_title ? `${s.vm_title} (${s.vm})` : s.vm))) };
const trendColumn = (help) => ({ title: "Trend", kind: "wide", help, cell: (s) => stacked(sparkline(s.focus_trend ?? s.trend ?? []), isReport && format.describe(s.focus).title) });
const budgetColumn = (all) => all.some((s) => s.budget) && { title: "Budget left", kind: "number medium", help: "Of its most urgent error budget", cell: (s) => budgetLeft(s.budget) };
const headroomColumn = {
  title: "Headroom", kind: "number medium", help: "How far the VM's load can grow, and what runs out first",
  cell: (s) => stacked(headroomText(s.headroom), s.headroom?.resource),
};

/** Returns a column for the highest percentile that any service has. */
function percentileColumn(all, cell) {
  const quantile = (metric) => format.describe(metric).quantile ?? 0;
  const metric = [...new Set(all.flatMap((s) => s.qos.map((q) => q.metric)))].sort((a, b) => quantile(b) - quantile(a))[0];
  return quantile(metric) > 0 && { title: format.shortTitle(metric), help: format.title(metric), kind: "number medium", cell: (s) => cell(s, metric) };
}

function liveColumns(all, host) {
  const measured = (q) => toned(inTrouble(q) && "bad", format.measured(q));
  return [
    nameColumn,
    { title: "Condition", cell: (s) => stacked(conditionBadge(s.condition), s.since && `since ${format.when(format.unix(s.since), host.now)}`) },
    trendColumn("The last 30 intervals"),
    { title: "Measured", kind: "number strong", help: "The QoS in trouble, or else response time", cell: (s) => stacked(measured(focus(s)), format.describe(s.focus).title) },
    { title: "Expected", kind: "number medium", help: "Given its load and resources, with the 90% band", cell: (s) => estimate(focus(s), focus(s).expected) },
    { title: "Next interval", kind: "number wide", help: "The forecast, with the 90% band", cell: (s) => estimate(focus(s), focus(s).forecast) },
    percentileColumn(all, (s, metric) => measured(s.qos.find((q) => q.metric === metric))),
    { title: "Load", kind: "number medium", cell: (s) => format.value("workload", s.workload) },
    all.some((s) => worstOdds(s) != null) && {
      title: "Miss in 1 h", kind: "number wide", help: "The chance that an objective is missed at some time within the hour",
      cell: (s) => toned(worstOdds(s) > 0.5 && "warn", format.chance(worstOdds(s))),
    },
    budgetColumn(all),
    headroomColumn,
  ];
}

function periodColumns(all) {
  const period = (s) => report.periods[s.id];
  const totals = (s, metric) => {
    const { mean, worst } = period(s).qos[metric] ?? {};
    return stacked(format.value(metric, mean), worst != null && `at worst ${format.value(metric, worst)}`);
  };
  const column = (metric, kind) => all.some((s) => period(s).qos[metric]) && { title: format.title(metric), kind, help: "The mean over all requests", cell: (s) => totals(s, metric) };
  return [
    nameColumn,
    { title: "Condition", cell: (s) => stacked(conditionBadge(s.condition), period(s).trouble_seconds > 0 && `${format.duration(period(s).trouble_seconds)} in trouble`) },
    trendColumn("The QoS that was longest in trouble, or else response time"),
    column(all[0].qos[0].metric, "number strong"),
    percentileColumn(all, totals),
    all[0].qos[0].metric !== "availability" && column("availability", "number medium"),
    { title: "Mean load", kind: "number medium", cell: (s) => format.value("workload", period(s).workload) },
    budgetColumn(all),
    headroomColumn,
  ];
}

/** Draws values from zero up, so that a calm service looks calm. */
export function sparkline(values) {
  const [width, height] = [96, 26];
  const top = Math.max(...values) || 1;
  const steps = values.map((v, i) => {
    if (v == null) return "";
    const point = `${((i * width) / Math.max(1, values.length - 1)).toFixed(1)} ${(height - (v / top) * height).toFixed(1)}`;
    return values[i - 1] == null ? `M${point}h0` : `L${point}`;
  });
  return el("svg.spark", { viewBox: `-2 -2 ${width + 4} ${height + 4}`, "aria-hidden": true }, el("path", { d: steps.join("") }));
}

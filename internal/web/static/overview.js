// Every service, worst first.

import { conditionBadge, conditions } from "./conditions.js";
import { get } from "./data.js";
import { el, empty, fill, muted, name, serviceLink, table } from "./dom.js";
import * as format from "./format.js";
import { headroomText } from "./capacity.js";

const FIRST_ROWS = 30;

// The filter outlives the view, so that it is still there on coming back from a service.
const filter = { words: "", condition: null, all: false };

export function overviewView() {
  let status;
  const [summary, chips, list] = [el("p.subtitle"), el("div.chips", { role: "group", "aria-label": "Filter by condition" }), el("div")];
  const search = el("input", {
    type: "search", value: filter.words, placeholder: "Search services and VMs  ( / )", "aria-label": "Search services and VMs",
    oninput: () => change({ words: search.value, all: false }),
    onkeydown: (event) => event.key === "Enter" && list.querySelector("a")?.click(),
  });

  function change(to) {
    Object.assign(filter, to);
    if (!status) return;
    fill(summary, describe(status));
    fill(chips, conditionChips(status.services, change));
    fill(list, services(status, change));
  }

  return {
    page: "services",
    title: "Services",
    element: el("div", null, el("div.heading", null, el("div", null, el("h1", null, "Services"), summary), search), chips, list),
    async load() {
      status = await get("status");
      change({});
      return status.time;
    },
  };
}

function describe(status) {
  return [
    `${format.count(status.services.length, "service")} on ${format.count(status.vms, "VM")}, worst first.`,
    status.services_left_out > 0 && ` A filter or the cap leaves out ${status.services_left_out} more.`,
    status.training_lag_seconds > 600 && ` Training is ${format.duration(status.training_lag_seconds)} behind.`,
  ];
}

function conditionChips(all, change) {
  return Object.entries(conditions).map(([condition, { label, tone, help }]) => {
    const n = all.filter((s) => s.condition === condition).length;
    const pressed = filter.condition === condition;
    const attributes = { "aria-pressed": pressed, "data-key": condition, title: help, onclick: () => change({ condition: pressed ? null : condition }) };
    return (n > 0 || pressed) && el(`button.chip.${tone}`, attributes, el("b", null, String(n)), ` ${label}`);
  });
}

function services(status, change) {
  if (status.services.length === 0) {
    return empty("No service has had traffic yet. ", el("a", { href: "#/sources" }, "Sources"), " shows what qosd can read, and what is missing.");
  }
  const words = filter.words.toLowerCase().split(/\s+/);
  const matching = status.services.filter((s) => {
    const text = `${s.id} ${s.vm_title ?? ""}`.toLowerCase();
    return (filter.condition ?? s.condition) === s.condition && words.every((word) => text.includes(word));
  });
  if (matching.length === 0) return empty("No service matches.");
  const rows = filter.all ? matching : matching.slice(0, FIRST_ROWS);
  return [
    el("div.card.flush.overview", null, table(columns, rows)),
    rows.length < matching.length && el("button.more", { onclick: () => change({ all: true }) }, `Show all ${matching.length} services`),
  ];
}

const lead = (s) => s.qos[0];
const stacked = (main, small) => [el("div", null, main), small && el("small", null, small)];
const estimate = (q, e) => stacked(format.value(q.metric, e.value), format.band(q.metric, e));

/** Says what is measured, or which other QoS is in trouble, or the objective. */
function measuredNote(s) {
  const availability = s.qos.find((q) => q.metric === "availability" && q.measured != null && q.measured < 0.999);
  const other = s.qos.slice(1).find((q) => q.anomaly) ?? availability;
  if (other) return `${other.metric} ${format.value(other.metric, other.measured)}`;
  if (lead(s).metric !== "response_time") return lead(s).metric;
  return lead(s).objective != null && `objective ${format.value(lead(s).metric, lead(s).objective)}`;
}

const columns = [
  { title: "Service", cell: (s) => serviceLink(s.id, stacked(name(s.service || s.vm), name(s.vm_title ? `${s.vm_title} (${s.vm})` : s.vm))) },
  { title: "Condition", cell: (s) => conditionBadge(s.condition) },
  { title: "Trend", kind: "wide", help: "The last 30 intervals", cell: (s) => sparkline(s.trend ?? []) },
  { title: "Response time", kind: "number strong", cell: (s) => stacked(format.value(lead(s).metric, lead(s).measured), measuredNote(s)) },
  { title: "Expected", kind: "number medium", help: "Given the resources that it used, with the 90% band", cell: (s) => estimate(lead(s), lead(s).expected) },
  { title: "Forecast", kind: "number medium", help: "For the next interval, with the 90% band", cell: (s) => estimate(lead(s), lead(s).forecast) },
  { title: "Load", kind: "number medium", cell: (s) => format.value("workload", s.workload) },
  { title: "Headroom", kind: "number medium", help: "How far the VM's load can grow, and what runs out first", cell: (s) => stacked(headroomText(s.headroom), s.headroom?.resource) },
  {
    title: "Error", kind: "number wide", help: "Running SMAPE of the expected value, and of repeating the last value",
    cell: (s) => stacked(format.percent(lead(s).smape, 1), lead(s).last_value_smape != null && `last value ${format.percent(lead(s).last_value_smape, 1)}`),
  },
  { title: "Drivers", kind: "wide", help: "The inputs that go with it most. This is association, not cause.", cell: drivers },
];

function drivers(s) {
  const [first, ...rest] = lead(s).drivers.map((d) => format.input(d, s.id));
  return first ? stacked(name(first), rest.length > 0 && name(rest.join(", "))) : muted(format.UNKNOWN);
}

/** Draws values from zero up, so that a calm service looks calm. */
function sparkline(values) {
  const [width, height, namespace] = [96, 26, "http://www.w3.org/2000/svg"];
  const top = Math.max(...values) || 1;
  const steps = values.map((v, i) => {
    if (v == null) return "";
    const point = `${((i * width) / Math.max(1, values.length - 1)).toFixed(1)} ${(height - (v / top) * height).toFixed(1)}`;
    return values[i - 1] == null ? `M${point}h0` : `L${point}`;
  });
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", `-2 -2 ${width + 4} ${height + 4}`);
  svg.setAttribute("class", "spark");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", steps.join(""));
  return svg;
}

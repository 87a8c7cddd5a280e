// Which inputs go with a QoS, now and over time.

import { Chart, colour, swatch, tooltip } from "./chart.js";
import { bar, el, muted, name, table } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";

const COLOURS = 7; // --series-0 and on; further inputs share one band

export function driversPanel() {
  const chart = new Chart("Each driver's share over time", 170);
  const current = el("div");
  return {
    element: el("div", null, chart.element, current),
    show(detail, target, history, [from, to]) {
      const layers = toLayers(history, target, detail.id, from, to);
      if (layers.shares.length > 0) chart.draw(picture(layers, from, to));
      else chart.say(whyNone(target, layers));
      fill(current, target.drivers.length > 0 && [
        table(columns(detail, layers.shares), target.drivers),
        target.drivers_changed && el("p.subtitle", null, `The set of inputs last changed at ${format.moment(format.unix(target.drivers_changed))}.`),
      ]);
    },
    close: () => chart.close(),
  };
}

/** Tells a time in which no input mattered from one of which nothing is known. */
function whyNone(target, { times }) {
  if (times.length > 1) return "In this time, no input went with it more than chance would.";
  if (target.state === "not_modelled") return "This QoS is measured but not modelled, so it has no drivers.";
  return target.state === "learning" ? "Still learning: no input has been selected yet." : "There is no record of drivers for this time.";
}

/** Cuts the history to a range of time. Present drivers come first, then the others by their largest share. */
function toLayers(history, target, id, from, to) {
  const all = history?.time ?? [];
  const rows = [...all.keys()].filter((i) => all[i] <= to && !(all[i + 1] <= from));
  const times = [...rows.map((i) => Math.max(from, all[i])), to];
  const rank = (s) => (target.drivers.some((d) => d.primitive === s.series) ? 1 : 0) + Math.max(...s.values);
  const inputs = Object.entries(history?.shares ?? {})
    .map(([series, values]) => ({ series, label: format.input(series, id), values: [...rows, rows.at(-1)].map((i) => values[i]) }))
    .filter((s) => s.values.some((v) => v > 0))
    .sort((a, b) => rank(b) - rank(a));
  const shares = inputs.slice(0, COLOURS).sort((a, b) => a.series.localeCompare(b.series)).map((s, i) => ({ ...s, colour: `series-${i}` }));
  const rest = times.map((_, i) => inputs.slice(COLOURS).reduce((sum, s) => sum + s.values[i], 0));
  if (inputs.length > COLOURS) shares.push({ label: "others", colour: "muted", values: rest });
  return { times, shares };
}

function picture({ times, shares }, from, to) {
  const sums = shares.map((_, n) => times.map((_, i) => shares.slice(0, n + 1).reduce((sum, s) => sum + s.values[i], 0)));
  const paths = uPlot.paths.stepped({ align: 1 });
  return {
    // The tallest sum is painted first, and each lower one over it.
    data: [times, ...sums.toReversed()],
    series: shares.toReversed().map((s) => ({ paths, width: 0, fill: () => colour(s.colour), points: { show: false } })),
    scales: { x: { range: [from, to] }, y: { range: [0, 1] } },
    y: (v) => format.percent(v),
    legend: shares.map((s) => [s.colour, "dot", name(s.label)]),
    describe: (i) => tooltip(`From ${format.moment(times[i])}`, shares.map((s) => [s.colour, name(s.label), s.values[i] > 0 && format.percent(s.values[i])])),
  };
}

/** Says whose input it is, if not the service's own VM's. */
function origin(series, detail) {
  const vm = format.vmOf(series);
  if (vm === detail.vm || vm === "@host") return null;
  return muted(detail.depends_on.includes(vm) ? " (dependency)" : " (neighbour)");
}

function columns(detail, shares) {
  const colourOf = (d) => shares.find((s) => s.series === d.primitive)?.colour ?? "muted";
  return [
    { title: "Input now", cell: (d) => [swatch(colourOf(d)), name(format.input(d.primitive, detail.id)), origin(d.primitive, detail)] },
    { title: "Lag", kind: "number", cell: (d) => (d.lag ? format.duration(d.lag * detail.host.interval_seconds) : "none") },
    { title: "Strength", kind: "number", help: "Symmetric uncertainty: 0 is unrelated, 1 is fully determined", cell: (d) => d.su?.toFixed(2) ?? format.UNKNOWN },
    { title: "Share", kind: "number", cell: (d) => [format.percent(d.share), bar(d.share)] },
  ];
}

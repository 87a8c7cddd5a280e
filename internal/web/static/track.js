// Draws one series over time: measured against expected and forecast, with anomalies and incidents.

import { band, colour, dots, edge, line, scale, tooltip } from "./chart.js";
import * as format from "./format.js";

const COLUMNS = ["measured", "expected", "expected_low", "expected_high", "forecast", "forecast_low", "forecast_high", "workload", "anomaly"];

/**
 * Draws a track from range[0] to range[1], and returns whether the scale is logarithmic. The options are:
 *   metric, range, now, zoom
 *   past: "expected" or "forecast", the answer to draw beside the measurements
 *   outlook: forecasts to draw after now
 *   objective, usual: levels to draw
 *   incidents: [from, to] of each stretch to shade
 *   changed: the time of an accepted change
 *   scale: "linear" or "log"; by default, whichever suits the values
 */
export function drawTrack(chart, track, options) {
  const o = { past: "expected", outlook: [], incidents: [], ...options };
  const measured = (track?.time ?? []).map((time, i) => Object.fromEntries([["time", time], ...COLUMNS.map((column) => [column, track[column]?.[i]])]));
  const all = [...measured, ...future(measured.at(-1), o)];
  // The rows just outside the range let the lines reach its edges.
  const rows = all.filter((_, i) => !(all[i + 1]?.time <= o.range[0]) && !(all[i - 1]?.time >= o.range[1]));
  if (!rows.some((row) => (row.measured ?? row[o.past] ?? row.ahead) != null)) {
    chart.say("Nothing was measured in this time.", o.zoom);
    return false;
  }
  const y = yScale(rows, o);
  chart.draw({ ...picture(rows, o), scales: { x: { range: o.range }, y }, zoom: o.zoom });
  return y.distr === 3;
}

/** Returns a row for each forecast, and for each edge of the range that lies between two, so that any zoom shows the line. */
function future(last, { outlook, now, range }) {
  const rows = outlook.map((ahead) => ({ time: now + ahead.ahead_seconds, ahead })).filter((row, i, all) => row.time > (all[i - 1] ?? last ?? { time: 0 }).time);
  for (const time of range) {
    const i = rows.findIndex((row) => row.time >= time);
    if (i < 1 || rows[i].time === time) continue;
    const [a, b] = [rows[i - 1], rows[i]];
    const between = (key) => (a.ahead[key] == null || b.ahead[key] == null ? null : a.ahead[key] + ((b.ahead[key] - a.ahead[key]) * (time - a.time)) / (b.time - a.time));
    rows.splice(i, 0, { time, between: true, ahead: { value: between("value"), low: between("low"), high: between("high") } });
  }
  return rows;
}

/** Fits the lines. A band or an objective far beyond them is cut off rather than flattening them. */
function yScale(rows, o) {
  const known = (pick) => rows.flatMap(pick).filter((v) => v != null).sort((a, b) => a - b);
  const values = known((row) => [row.measured, row[o.past], row.ahead?.value]);
  const [low, middle, high] = [values[0] ?? 0, values[values.length >> 1], values.at(-1) ?? 1];
  const { unit, lower_is_worse: lowerIsWorse } = format.describe(o.metric);
  if (unit === "ratio" && lowerIsWorse) return scale(Math.max(0, Math.min(low, o.objective ?? 1, 0.99) - 0.002), 1, false);
  const bandTop = known((row) => [row[`${o.past}_high`], row.ahead?.high]).at(-1) ?? high;
  const top = Math.max(high, Math.min(bandTop, 1.5 * high), o.objective <= 1.7 * high ? o.objective : 0, o.usual ?? 0);
  const positive = values.find((v) => v > 0);
  const logarithmic = positive && (o.scale ? o.scale === "log" : unit === "seconds" && low > 0 && high > 12 * middle);
  return logarithmic ? scale(positive / 1.3, top, true) : scale(Math.min(0, low), top, false);
}

function picture(rows, o) {
  const { past, metric } = o;
  const column = (pick) => rows.map((row, i) => pick(row, i) ?? null);
  const any = (pick) => rows.some((row) => pick(row) != null);
  // The forecast fans out from the last measurement.
  const outlook = (key) => column((row, i) => (row.time === o.now && rows[i + 1] ? row.measured : row.ahead?.[key]));
  const alone = (row, i) => (rows[i - 1]?.measured == null && rows[i + 1]?.measured == null ? row.measured : null);
  const layers = [
    [column((row) => row[`${past}_high`]), edge()],
    [column((row) => row[`${past}_low`]), edge()],
    [outlook("high"), edge()],
    [outlook("low"), edge()],
    [column(() => o.objective), line("bad", { width: 1, dash: [6, 5] })],
    [column(() => o.usual), line("muted", { width: 1, dash: [3, 3] })],
    [column((row) => row[past]), line(past, { width: 1.7 })],
    [column((row) => row.measured), line("ink", { width: 1.3 })],
    [column(alone), dots("ink", 4)],
    [outlook("value"), line("forecast", { width: 2, dash: [5, 4] })],
    [column((row) => (row.between ? null : row.ahead?.value)), dots("forecast", 7)],
    [column((row) => (row.anomaly ? row.measured : null)), dots("bad", 6)],
  ];
  const within = (from, to) => from <= o.range[1] && to >= o.range[0];
  return {
    data: [column((row) => row.time), ...layers.map(([values]) => values)],
    series: layers.map(([, series]) => series),
    bands: [band(1, 2, past), band(3, 4, "forecast")],
    hooks: { drawClear: [(plot) => shade(plot, o)] },
    y: (v) => format.value(metric, v),
    describe: (index) => describe(rows[index], metric),
    legend: [
      any((row) => row.measured) && ["ink", "line", "Measured"],
      past === "expected" && any((row) => row.expected) && ["expected", "band", "Expected, with its 90% band"],
      any((row) => row.ahead ?? (past === "forecast" ? row.forecast : null)) && ["forecast", "band", "Forecast, with its 90% band"],
      rows.some((row) => row.anomaly) && ["bad", "dot", "Anomaly"],
      o.incidents.some((span) => within(...span)) && ["bad", "area", "Incident"],
      o.changed && within(o.changed, o.changed) && ["good", "line", "Accepted change"],
      o.objective != null && ["bad", "dashed", `Objective, ${format.value(metric, o.objective)}`],
      o.usual != null && ["muted", "dashed", `Usual, ${format.value(metric, o.usual)}`],
    ],
  };
}

function shade(plot, { now, incidents, changed }) {
  const { left, top, width, height } = plot.bbox;
  const stretch = (from, to, fill) => {
    const [a, b] = [from, to].map((time) => plot.valToPos(time, "x", true));
    plot.ctx.fillStyle = fill;
    if (b >= left && a <= left + width) plot.ctx.fillRect(Math.max(a, left), top, Math.max(2, Math.min(b, left + width) - Math.max(a, left)), height);
  };
  plot.ctx.save();
  stretch(now, now + 86400, colour("muted", 0.07));
  for (const span of incidents) stretch(...span, colour("bad", 0.1));
  if (changed) stretch(changed, changed, colour("good"));
  plot.ctx.restore();
}

function describe(row, metric) {
  const banded = (e) => e.value != null && `${format.value(metric, e.value)}${e.low == null ? "" : ` (${format.band(metric, e)})`}`;
  const past = (answer) => banded({ value: row[answer], low: row[`${answer}_low`], high: row[`${answer}_high`] });
  return tooltip(format.moment(row.time), [
    ["ink", "Measured", !row.ahead && format.value(metric, row.measured)],
    ["expected", "Expected", past("expected")],
    ["forecast", "Forecast", row.ahead ? banded(row.ahead) : past("forecast")],
    [null, "Load", row.workload != null && format.value("workload", row.workload)],
    ["bad", "Anomaly", row.anomaly && "yes"],
    [null, "Objective missed", row.ahead?.miss_probability != null && `${format.chance(row.ahead.miss_probability)} likely`],
  ]);
}

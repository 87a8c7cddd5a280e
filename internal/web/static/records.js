// The forecast at each horizon, and how every model has done.

import { badge, bar, el, empty, table, toned } from "./dom.js";
import * as format from "./format.js";

const SMAPE = "Running SMAPE of answers given before the outcome was known";

export function horizonTable(target) {
  if (!target.outlook.some((o) => o.value != null)) return empty(target.state === "not_modelled" ? "This QoS is measured but not modelled." : "Still learning: there is no forecast yet.");
  const risk = (p) => toned(p > 0.5 && "bad", format.chance(p));
  return table([
    { title: "Ahead", cell: (o) => (o.horizon === "next" ? "Next interval" : format.duration(o.ahead_seconds)) },
    { title: "Forecast", kind: "number strong", cell: (o) => format.value(target.metric, o.value) },
    { title: "90% band", kind: "number", cell: (o) => format.band(target.metric, o) || format.UNKNOWN },
    target.objective != null && { title: "Chance of a miss", kind: "number", help: "That the objective is missed at that time", cell: (o) => risk(o.miss_probability) },
    { title: "Model error", kind: "number", help: SMAPE, cell: (o) => format.percent(o.smape, 1) },
    { title: "In band", kind: "number", help: "Share of outcomes that fell inside the band", cell: (o) => format.percent(o.coverage) },
  ], target.outlook);
}

export function modelTable({ expected, forecast, trained }) {
  const find = (answer, model) => answer.models.find((record) => record.model === model);
  const models = [...new Set([...expected.models, ...forecast.models].map((record) => record.model))];
  const rows = models
    .map((model) => ({ model, expected: find(expected, model), forecast: find(forecast, model) }))
    .sort((a, b) => (a.expected?.smape ?? 2) - (b.expected?.smape ?? 2));
  const pair = (key, title) => [
    { title: `${title} off by`, kind: "number", help: SMAPE, cell: (row) => format.percent(row[key]?.smape, 1) },
    { title: "Weight", kind: "number", help: "Its share of the answer", cell: (row) => [format.percent(row[key]?.weight), bar(row[key]?.weight)] },
  ];
  const label = (row) => [row.model, " ", row.model === expected.model && badge("info", "answering")];
  return [
    el("p", null, record("Expected values", expected), " ", record("Forecasts", forecast)),
    rows.length > 0 && el("details", null,
      el("summary", null, "Each model's record"),
      table([{ title: "Model", kind: "unbroken", cell: label }, ...pair("expected", "Expected"), ...pair("forecast", "Forecast")], rows, (row) => row.model),
    ),
    trained && el("p.subtitle", null, `Last fitted at ${format.moment(format.unix(trained))}.`),
  ];
}

function record(what, answer) {
  if (answer.smape == null) return `${what} have no record yet.`;
  return [`${what} are off by `, el("b", null, format.percent(answer.smape, 1)), ` (repeating the last value: ${format.percent(answer.last_value_smape, 1)}).`];
}

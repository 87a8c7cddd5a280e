// One service: its past, its forecast, what drives it, and what it could take.

import { headroomText, recommendations, serviceCapacity } from "./capacity.js";
import { conditionBadge, conditions } from "./conditions.js";
import { get } from "./data.js";
import { card, choice, el, fill, muted, name } from "./dom.js";
import { driversPanel } from "./drivers.js";
import { episodeList } from "./episodes.js";
import * as format from "./format.js";
import { horizonTable, modelTable } from "./records.js";
import { timeline } from "./timeline.js";
import { whatIfPanel } from "./whatif.js";

export function serviceView(id) {
  let detail, history, target, track, closed;
  const [heading, tiles] = [el("div.heading"), el("div.tiles")];
  const [episodes, horizons, models, capacity] = [el("div.episodes"), el("div"), el("div"), el("div")];
  const [drivers, whatIf] = [driversPanel(), whatIfPanel(id)];
  const chart = timeline((...range) => drivers.show(detail, target, track?.drivers, range));

  function show(metric) {
    target = detail.qos.find((q) => q.metric === metric) ?? detail.qos[0];
    track = history.qos?.find((t) => t.metric === target.metric);
    fill(heading, title(detail), detail.qos.length > 1 && choice("QoS", detail.qos.map((q) => [q.metric, format.title(q.metric)]), target.metric, show));
    fill(tiles, figures(detail, target));
    fill(episodes, episodeList(detail, target, track, zoom));
    fill(horizons, horizonTable(target));
    fill(models, modelTable(target));
    chart.show(target, track);
  }

  function zoom(from, to) {
    chart.zoom(from, to);
    chart.element.scrollIntoView({ block: "nearest" });
  }

  const element = el(
    "div", { hidden: "" }, heading, tiles,
    el("div.stack", null,
      el("section.card.timeline", null, chart.element),
      el("div.pair", null,
        card("Drivers", "The inputs that go with it. This is association, not cause.", drivers.element),
        card("Bad intervals, and why", "Anomalies, and the inputs that moved the expected value.", episodes),
      ),
      card("What if", "Response time at a steady load, from the queueing model of the VM.", whatIf.element),
      el("div.pair", null,
        el("div.stack", null, card("Forecast", null, horizons), card("Headroom and sizing", null, capacity)),
        card("Models", null, models),
      ),
    ),
  );

  return {
    page: "services",
    title: id,
    element,
    async load() {
      [detail, history] = await Promise.all([get("service", { service: id }), get("history", { service: id })]);
      if (closed) return;
      element.hidden = false;
      show(target?.metric);
      const [advice] = await Promise.all([detail.what_if ? recommendations(detail.vm) : { list: [] }, whatIf.load(detail)]);
      fill(capacity, serviceCapacity(detail, advice));
    },
    close() {
      closed = true;
      for (const part of [chart, drivers, whatIf]) part.close();
    },
  };
}

function title(detail) {
  const seen = detail.condition === "learning" && ` ${format.count(detail.qos[0].intervals, "interval")} seen so far.`;
  return el(
    "div", null,
    el("h1", null, el("span", null, detail.service && muted(name(detail.vm_title || detail.vm), " / "), name(detail.service || detail.vm)), conditionBadge(detail.condition)),
    el("p.subtitle", null, conditions[detail.condition].help, seen),
  );
}

function figures(detail, target) {
  const { metric, expected, objective } = target;
  const next = target.outlook[0] ?? {};
  const tile = (label, value, note) => el("div.card.tile", null, el("small", null, label), el("b", null, value), el("small", null, note));
  return [
    tile("Measured", format.value(metric, target.measured), objective == null ? "no objective set" : `objective ${format.value(metric, objective)}`),
    tile("Expected", format.value(metric, expected.value), format.band(metric, expected)),
    tile("Next interval", format.value(metric, next.value), format.band(metric, next)),
    tile("Load", format.value("workload", detail.workload), cpuNote(detail)),
    tile("Headroom", headroomText(detail.headroom), detail.headroom?.resource && ["until ", name(detail.headroom.resource), " is short"]),
    tile("Error", format.percent(expected.smape, 1), expected.last_value_smape != null && `last value ${format.percent(expected.last_value_smape, 1)}`),
  ];
}

function cpuNote({ vm, primitives }) {
  const [used, limit] = [primitives[`${vm}/cpu`], primitives[`${vm}/cpu_limit`]];
  return used != null && limit > 0 && `VM at ${format.percent(used / limit)} of ${format.count(Number(limit.toFixed(2)), "vCPU")}`;
}

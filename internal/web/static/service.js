// One service: what is wrong with it, its past, its forecast, what drives it, and what it could take.

import { href, remember, setting } from "./address.js";
import { budgetLeft, budgetTable, budgetWindow } from "./budgets.js";
import { conditionBadge, conditions } from "./conditions.js";
import { find, get, isReport, report } from "./data.js";
import { badge, card, choice, el, empty, muted, name, notes, tile, toned } from "./dom.js";
import { driversPanel } from "./drivers.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { incidentList, openIncident } from "./incidents.js";
import { horizonTable, modelTable } from "./records.js";
import { headroomSentence, headroomText } from "./sizing.js";
import { timeline } from "./timeline.js";
import { whatIfPanel } from "./whatif.js";

const MOST_INCIDENTS = 20;

/** Stands in for a QoS of which there is only history. */
const absent = (metric) => ({ metric, state: "not_modelled", outlook: [], drivers: [], expected: { models: [] }, forecast: { models: [] } });

export function serviceView(id) {
  let host, detail, opening, closed;
  const [top, alarm, tiles, remarks, budgets] = [el("div.heading"), el("div.optional"), el("div.tiles"), el("div.optional"), el("div.optional")];
  const [incidents, horizons, models, headroom] = [el("div.long"), el("div"), el("div"), el("div")];
  const [chart, drivers, whatIf] = [timeline(id, show), driversPanel(), whatIfPanel(id)];

  function choose(qos) {
    remember({ qos, scale: null });
    show();
  }

  function show() {
    if (closed || !detail) return;
    const all = [...detail.qos, ...chart.metrics().filter((metric) => !detail.qos.some((q) => q.metric === metric)).map(absent)];
    const target = [setting("qos"), opening].map((metric) => all.find((q) => q.metric === metric)).find(Boolean) ?? all[0] ?? absent("response_time");
    const tab = (q) => [q.metric, toned(!isReport && (q.anomaly || q.missed) && "bad", format.shortTitle(q.metric))];
    fill(top, title(detail), all.length > 1 && choice("QoS", all.map(tab), target.metric, choose));
    fill(tiles, isReport ? periodFigures(detail, target, host) : figures(detail, target, host));
    fill(remarks, remarksOn(detail, target));
    fill(horizons, horizonTable(target));
    fill(models, modelTable(target));
    const { track, range } = chart.show(target);
    drivers.show(detail, target, track?.drivers, range);
    whatIf.plot(target);
  }

  const element = el(
    "div", { hidden: "" }, top,
    el("div.stack", null,
      alarm, tiles, chart.element, remarks, budgets,
      el("div.pair", null,
        card("Incidents", null, incidents),
        card("Drivers", "The inputs that go with it. This is association, not cause.", drivers.element),
      ),
      card("What if", "At a steady load, from the queueing model of the VM.", whatIf.element),
      el("div.pair", null,
        card(isReport ? "Forecast, as of the end" : "Forecast", null, horizons),
        el("div.stack", null, card("Headroom", null, headroom), card("Models", null, models)),
      ),
    ),
  );

  return {
    page: "overview",
    title: id,
    element,
    async load(latest) {
      const [found, past] = await Promise.all([find("service", { service: id }), get("incidents", { service: id, limit: MOST_INCIDENTS })]);
      if (closed) return;
      // Without any history either, there is no such service, and this fails.
      if (!found && !detail) await get("history", { service: id, from: 1 });
      [host, detail] = [latest, found ?? gone(id, latest)];
      opening ??= detail.focus;
      element.hidden = false;
      const open = past.incidents.find((incident) => incident.id === detail.incident);
      fill(alarm, open && openIncident(open, host));
      fill(budgets, detail.budgets.length > 0 && card("Error budgets", null, budgetTable(detail.budgets, host)));
      fill(incidents, past.incidents.length > 0 ? incidentList(past.incidents, host) : empty("It has not been part of an incident."));
      fill(headroom, el("p", null, headroomSentence(detail.headroom), " ", el("a", { href: href("capacity") }, "Sizes for every VM.")));
      await Promise.all([chart.load(host), whatIf.load(detail)]);
    },
    failed: whatIf.failed,
    close() {
      closed = true;
      for (const part of [chart, drivers, whatIf]) part.close();
    },
  };
}

/** Describes a service that the daemon has only history of. */
function gone(id, host) {
  const vm = format.vmOf(id);
  return { id, vm, host, service: id.slice(vm.length + 1), qos: [], budgets: [], primitives: {}, depends_on: [] };
}

function title(detail) {
  const seen = detail.condition === "learning" && ` ${format.count(detail.qos[0].intervals, "interval")} seen so far.`;
  return el(
    "div", null,
    el("h1", null,
      el("span", null, detail.service && muted(name(detail.vm_title || detail.vm), " / "), name(detail.service || detail.vm)),
      detail.condition ? conditionBadge(detail.condition) : badge("quiet", "No longer reported"),
    ),
    el("p.subtitle", null, conditions[detail.condition]?.help ?? "No source reports this service now. The chart shows its history.", seen),
  );
}

function figures(detail, target, host) {
  const { metric, expected, objective } = target;
  const next = target.outlook[0] ?? {};
  return [
    tile(format.title(metric), toned((target.anomaly || target.missed) && "bad", format.measured(target)), objectiveNote(target)),
    tile("Expected", format.value(metric, expected.value), format.band(metric, expected), "Given its load and resources, with the 90% band"),
    tile("Next interval", format.value(metric, next.value), format.band(metric, next), "The forecast, with the 90% band"),
    objective != null && tile("Miss within 1 h", toned(target.miss_within_hour > 0.5 && "warn", format.chance(target.miss_within_hour)), "chance of any miss"),
    budgetTile(detail, metric, host),
    tile("Load on this service", format.value("workload", detail.workload), cpuNote(detail)),
    tile("Headroom", headroomText(detail.headroom), detail.headroom?.resource && ["limited by ", name(format.resource(detail.headroom.resource))]),
  ];
}

function periodFigures(detail, target, host) {
  const { metric } = target;
  const period = report.periods[detail.id];
  const { mean, worst, trouble_seconds: trouble } = period.qos[metric] ?? {};
  return [
    tile(format.title(metric), format.value(metric, mean), "mean of the period"),
    tile("Worst interval", format.value(metric, worst), objectiveNote(target)),
    tile("In trouble", trouble > 0 ? toned("bad", format.duration(trouble)) : "never", `of ${format.duration(host.now - format.unix(report.start) + host.interval_seconds)}`),
    budgetTile(detail, metric, host),
    tile("Load on this service", format.value("workload", period.workload), "mean of the period"),
    tile("Headroom", headroomText(detail.headroom), "as of the end"),
  ];
}

const objectiveNote = ({ metric, objective }) => (objective == null ? "no objective set" : `objective ${format.bound(metric, objective)}`);

function budgetTile(detail, metric, host) {
  const budget = detail.budgets.find((b) => b.metric === metric);
  return budget && tile("Error budget left", budgetLeft(budget), budgetWindow(budget, host));
}

function cpuNote({ vm, primitives }) {
  const [used, limit] = [primitives[`${vm}/cpu`], primitives[`${vm}/cpu_limit`]];
  return used != null && limit > 0 && `VM at ${format.percent(used / limit)} of ${format.count(Number(limit.toFixed(2)), "vCPU")}`;
}

function remarksOn(detail, target) {
  const { metric, measured, objective } = target;
  const wait = detail.primitives[`${detail.vm}/queue_wait`];
  const time = format.describe(metric).unit === "seconds";
  return notes([
    target.changed && `On ${format.moment(format.unix(target.changed.time))}, ${format.change(target)}`,
    target.missed && time && measured <= objective && wait > 0 && `Requests also wait ${format.value("queue_wait", wait)} for a thread, which counts against the objective.`,
    time && detail.percentile_advice && name(detail.percentile_advice),
  ].filter(Boolean));
}

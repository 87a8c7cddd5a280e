// What is wrong now, what happened lately and what lies ahead, and then every service.

import { href, serviceLink } from "./address.js";
import { budgetTrouble } from "./budgets.js";
import { conditions } from "./conditions.js";
import { get, isReport, report } from "./data.js";
import { card, el, listed, muted, name, toned } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { causeTitle, incidentList, lasted, openIncident } from "./incidents.js";
import { serviceList, sparkline } from "./services.js";
import { shortageItem } from "./sizing.js";

const DAY = 86400;
const MOST = isReport ? 8 : 4; // lines of one kind
const CALM = "No miss is likely within the hour, no error budget is at risk, and no trend has been found that exhausts a VM.";

export function overviewView() {
  const [now, around, services] = [el("div.stack"), el("div.pair"), serviceList()];
  return {
    page: "overview",
    title: "Overview",
    element: el("div.stack", null, now, around, services.element),
    async load(host) {
      const [status, { incidents }, shortages] = await Promise.all([
        get("status"), get("incidents", { from: host.now - DAY }), get("shortages"),
      ]);
      const ended = incidents.filter((incident) => incident.end);
      fill(now, isReport ? period(status, incidents, host) : present(status, host));
      const coming = ahead(status, shortages, host);
      fill(around, isReport
        ? [longest(status, incidents, host), coming && card("Ahead, as of the end", null, coming)]
        : [lately(status, ended, host), card("Ahead", null, coming || el("p", null, muted(CALM)))]);
      services.show(status, host);
      return status.time;
    },
  };
}

const verdict = (tone, title, ...text) => el(`div.verdict.${tone}`, null, el("h1", null, title), el("p.subtitle", null, text));
const size = (status) => `${format.count(status.services.length, "service")} on ${format.count(status.vms, "VM")}`;

function present(status, host) {
  const troubled = status.services.filter((s) => s.incident || conditions[s.condition].tone === "bad");
  const others = troubled.filter((s) => !s.incident);
  const learning = status.services.filter((s) => s.condition === "learning").length;
  const facts = [
    troubled.length > 0 ? `${troubled.length} of ${size(status)} ${troubled.length === 1 ? "is" : "are"} in trouble` : `Watching ${size(status)}`,
    others.length > 0 && [others.length < troubled.length ? ", among them " : ": ", listed(others.map((s) => serviceLink(s.id, name(s.id))), MOST)], ".",
    learning > 0 && ` ${learning} cannot be judged yet.`,
    status.sources_down > 0 && [" ", el("a", { href: "#/sources" }, `${format.count(status.sources_down, "source")} cannot be read.`)],
  ];
  if (status.incidents.length > 0) {
    const boxes = status.incidents.toReversed().map((incident) => openIncident(incident, host, trendOf(incident, status)));
    return [verdict("bad", `${format.count(status.incidents.length, "incident")} now`, facts), boxes];
  }
  if (troubled.length > 0) return verdict("bad", `${format.count(troubled.length, "service")} in trouble`, facts);
  if (host.stale) return verdict("warn", "The present state is unknown", facts);
  return status.sources_down > 0 ? verdict("warn", "Some measurements are missing", facts) : verdict("good", "Nothing is wrong now", facts);
}

/** Draws the latest measurements of the service that an incident names first. */
function trendOf(incident, status) {
  const s = status.services.find((s) => s.id === format.ownerOf(incident.symptoms[0]?.series ?? ""));
  const trend = s?.focus_trend ?? s?.trend;
  return trend?.some((v) => v != null) && el("div", null, sparkline(trend), el("small", null, `${format.title(s.focus)}, last ${format.duration(trend.length * status.interval_seconds)}`));
}

function period(status, incidents, host) {
  const length = format.duration(host.now - format.unix(report.start) + host.interval_seconds);
  const troubled = status.services.filter((s) => report.periods[s.id].trouble_seconds > 0).length;
  const causes = Map.groupBy(incidents.filter((i) => i.causes[0]), (i) => `${i.causes[0].kind} ${i.causes[0].vm}`);
  const commonest = [...causes.values()].sort((a, b) => b.length - a.length)[0];
  return verdict(
    incidents.length > 0 ? "bad" : troubled > 0 ? "warn" : "good",
    `${incidents.length > 0 ? format.count(incidents.length, "incident") : "No incident"} in ${length}`,
    `${troubled || "None"} of ${size(status)} had bad intervals.`,
    commonest?.length > 1 && [` The commonest cause, in ${commonest.length} incidents: `, el("b", null, causeTitle(commonest[0].causes[0])), "."],
  );
}

function lately(status, ended, host) {
  const steps = changes(status, host, host.now - 7 * DAY);
  return card(
    "Lately", null,
    ended.length > 0 ? incidentList(ended.slice(-MOST), host) : el("p", null, muted("No incident has ended in the last 24 hours.")),
    steps,
    el("p.subtitle", null, el("a", { href: href("incidents") }, ended.length > MOST ? `All incidents (${ended.length} in 24 hours)` : "All incidents")),
  );
}

function longest(status, incidents, host) {
  const longestOnes = incidents.toSorted((a, b) => lasted(a, host) - lasted(b, host)).slice(-MOST);
  const shown = incidents.filter((incident) => longestOnes.includes(incident));
  return card(
    incidents.length > MOST ? "Longest incidents" : "Incidents", null,
    shown.length > 0 ? incidentList(shown, host) : el("p", null, muted("There was none.")),
    changes(status, host, 0),
    incidents.length > MOST && el("p.subtitle", null, el("a", { href: href("incidents") }, `All ${incidents.length} incidents`)),
  );
}

const eachQoS = (status) => status.services.flatMap((s) => s.qos.map((q) => ({ s, q })));
const event = (key, time, note, ...text) => el("li", { "data-key": key }, el("div.time", null, el("div", null, time), el("small", null, note)), el("div", null, text));

/** Lists the lasting steps that were accepted as normal. */
function changes(status, host, since) {
  const time = ({ q }) => (q.changed ? format.unix(q.changed.time) : -1);
  const latest = eachQoS(status).filter((c) => time(c) >= since).sort((a, b) => time(b) - time(a)).slice(0, MOST);
  return latest.length > 0 && el("ol.events", { "data-key": "changes" }, latest.map(({ s, q }) => event(
    `${s.id}/${q.metric}`, format.when(time({ q }), host.now), "lasting change",
    serviceLink(s.id, name(s.id), { qos: q.metric }), `: ${format.change(q)}`,
  )));
}

function ahead(status, shortages, host) {
  const likely = eachQoS(status).filter(({ s, q }) => !isReport && !s.incident && !q.missed && q.miss_within_hour > 0.5);
  const budgets = status.services.filter((s) => s.budget?.at_risk).sort((a, b) => a.budget.remaining - b.budget.remaining);
  const few = (list, item, what) => [list.slice(0, MOST).map(item), list.length > MOST && event(what, "", "", muted(`and ${list.length - MOST} more ${what}`))];
  const items = [
    few(likely.sort((a, b) => b.q.miss_within_hour - a.q.miss_within_hour), ({ s, q }) => event(
      `miss ${s.id}/${q.metric}`, "Within 1 h", `${format.chance(q.miss_within_hour)} likely`,
      serviceLink(s.id, name(s.id), { qos: q.metric }), ` misses its objective for ${format.describe(q.metric).title}.`,
    ), "likely misses"),
    few(budgets, (s) => event(
      `budget ${s.id}`, toned(s.budget.remaining < 0 ? "bad" : "warn", s.budget.remaining < 0 ? "Spent" : `${format.percent(s.budget.remaining)} left`), "error budget",
      serviceLink(s.id, name(s.id), { qos: s.budget.metric }), `, ${format.describe(s.budget.metric).title}: `, budgetTrouble(s.budget, host),
    ), "error budgets at risk"),
    few(shortages, (shortage) => shortageItem(shortage, host), "shortages"),
  ];
  return likely.length + budgets.length + shortages.length > 0 && el("ol.events", null, items);
}

// What is wrong now, what happened lately and what lies ahead, and then every service.

import { href, serviceLink } from "./address.js";
import { ahead, tightest } from "./ahead.js";
import { conditions } from "./conditions.js";
import { get, isReport, report } from "./data.js";
import { card, el, event, listed, muted, name } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { causeTitle, hurts, incidentList, lasted, openIncident } from "./incidents.js";
import { eachQoS, serviceList, sparkline } from "./services.js";

const DAY = 86400;
const BOXES = 3;
const PICTURED = 60; // intervals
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
      const tracks = await tracksOf(status.incidents, host);
      fill(now, isReport ? period(status, incidents, host) : present(status, tracks, host));
      const coming = ahead(status, shortages, host);
      fill(around, isReport
        ? [longest(status, incidents, host), coming && card("Ahead, as of the end", null, coming)]
        : [lately(status, incidents, host), card("Ahead", null, coming || el("p", null, muted(CALM)), tightest(status))]);
      services.show(status, host);
      return status.time;
    },
  };
}

const verdict = (tone, title, ...text) => el(`div.verdict.${tone}`, null, el("h1", null, title), el("p.subtitle", null, text));
const size = (status) => `${format.count(status.services.length, "service")} on ${format.count(status.vms, "VM")}`;

function present(status, tracks, host) {
  const troubled = status.services.filter((s) => s.incident || conditions[s.condition].tone === "bad");
  const others = troubled.filter((s) => !s.incident);
  const learning = status.services.filter((s) => s.condition === "learning").length;
  const facts = [
    troubled.length > 0 ? `${troubled.length} of ${size(status)} ${troubled.length === 1 ? "is" : "are"} affected` : `Watching ${size(status)}`,
    others.length > 0 && [others.length < troubled.length ? ", among them " : ": ", listed(others.map((s) => serviceLink(s.id, name(s.id))), MOST)], ".",
    learning > 0 && ` ${learning} cannot be judged yet.`,
    status.sources_down > 0 && [" ", el("a", { href: "#/sources" }, `${format.count(status.sources_down, "source")} cannot be read.`)],
  ];
  if (status.incidents.length > 0) {
    const boxed = foremost(status.incidents);
    const rest = status.incidents.filter((incident) => !boxed.includes(incident));
    return [
      verdict(status.incidents.some(hurts) ? "bad" : "warn", `${format.count(status.incidents.length, "incident")} now`, facts),
      boxed.map((incident) => openIncident(incident, host, pictures(incident, tracks, host))),
      rest.length > 0 && card("Also open", null, incidentList(rest, host)),
    ];
  }
  if (troubled.length > 0) return verdict("bad", `${format.count(troubled.length, "service")} in trouble`, facts);
  if (host.stale) return verdict("warn", "The present state is unknown", facts);
  return status.sources_down > 0 ? verdict("warn", "Some measurements are missing", facts) : verdict("good", "Nothing is wrong now", facts);
}

/** Picks the open incidents that get a box: those that users feel first, then by requests. */
const foremost = (incidents) => incidents.toSorted((a, b) => hurts(b) - hurts(a) || b.requests_affected - a.requests_affected).slice(0, BOXES);

/** Returns the series that suffered most, and the one that shows the cause. */
const pictured = (incident) => [...new Set([incident.symptoms[0]?.series, incident.causes[0]?.series])].filter(Boolean);

/** Fetches the recent past of the series that the boxes draw. Without it, they do without. */
async function tracksOf(incidents, host) {
  const names = foremost(incidents).flatMap(pictured).map((series) => ["name", series]);
  const query = [...names, ["from", Math.floor(host.now - PICTURED * host.interval_seconds)]];
  return names.length > 0 ? get("series", query).then(({ series }) => series, () => []) : [];
}

function pictures(incident, tracks, host) {
  const drawn = pictured(incident).map((series) => tracks.find((t) => t.series === series)).filter((t) => t?.measured.some((v) => v != null));
  return el("div.pictures", null, drawn.map((t) => el(
    "div", { "data-key": t.series, title: `The last ${format.duration(PICTURED * host.interval_seconds)}` },
    sparkline(t.measured),
    el("small", null, name(format.series(t.series))),
  )));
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

/** Draws the last day as a strip, with a mark for each incident. */
function strip(incidents, host) {
  const mark = (incident) => {
    const from = Math.max(0, 1 - (host.now - format.unix(incident.start)) / DAY);
    const to = 1 - (host.now - format.unix(incident.end ?? host.time)) / DAY;
    const style = { right: `${100 * (1 - to)}%`, width: `${100 * (to - from)}%` };
    return el(hurts(incident) ? "a.bad" : "a.warn", { href: href("incident", incident.id), title: incident.summary, tabindex: -1, "data-key": incident.id, style });
  };
  return el("div.strip", { "aria-hidden": true }, el("div", null, incidents.map(mark)), el("small", null, el("span", null, "24 h ago"), el("span", null, "12 h ago"), el("span", null, "now")));
}

function lately(status, incidents, host) {
  const ended = incidents.filter((incident) => incident.end);
  return card(
    "Lately", null,
    incidents.length > 0 && strip(incidents, host),
    ended.length > 0 ? incidentList(ended.slice(-3), host) : el("p", null, muted("No incident has ended in the last 24 hours.")),
    changes(status, host, host.now - 7 * DAY),
    el("p.subtitle", null, el("a", { href: href("incidents") }, ended.length > 3 ? `All incidents (${incidents.length} in 24 hours)` : "All incidents")),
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

/** Lists the lasting steps that were accepted as normal. */
function changes(status, host, since) {
  const time = ({ q }) => (q.changed ? format.unix(q.changed.time) : -1);
  const latest = eachQoS(status).filter((c) => time(c) >= since).sort((a, b) => time(b) - time(a)).slice(0, MOST);
  return latest.length > 0 && el("ol.events", { "data-key": "changes" }, latest.map(({ s, q }) => event(
    `${s.id}/${q.metric}`, format.when(time({ q }), host.now), "lasting change",
    serviceLink(s.id, name(s.id), { qos: q.metric }), `: ${format.change(q)}`,
  )));
}

// What lies ahead: likely misses, error budgets at risk, and shortages.

import { href, serviceLink } from "./address.js";
import { budgetTrouble } from "./budgets.js";
import { el, event, name, toned } from "./dom.js";
import * as format from "./format.js";
import { eachQoS, likelyMiss } from "./services.js";
import { headroomText, shortageItem } from "./sizing.js";

const MOST = 3; // lines of one kind

/** Lists what calls for action, or returns false. */
export function ahead(status, shortages, host) {
  const likely = eachQoS(status).filter(({ s, q }) => likelyMiss(s, q));
  const burn = (s) => Math.max(1, s.budget.burn_rates["1h"]); // a budget that is being spent now comes before one that was
  const budgets = status.services.filter((s) => s.budget?.at_risk).sort((a, b) => burn(b) - burn(a) || a.budget.remaining - b.budget.remaining);
  const few = (list, item, what, link) => [
    list.slice(0, MOST).map(item),
    list.length > MOST && event(what, "", "", el("a", { href: link }, `All ${list.length} ${what}`)),
  ];
  const items = [
    few(likely.sort((a, b) => b.q.miss_within_hour - a.q.miss_within_hour), ({ s, q }) => event(
      `miss ${s.id}/${q.metric}`, "Within 1 h", `${format.chance(q.miss_within_hour)} likely`,
      serviceLink(s.id, name(s.id), { qos: q.metric }), ` misses its objective for ${format.describe(q.metric).title}.`,
    ), "likely misses", href("", "", { condition: "likely" })),
    few(budgets, (s) => event(
      `budget ${s.id}`, toned(s.budget.remaining < 0 ? "bad" : "warn", s.budget.remaining < 0 ? "Spent" : `${format.percent(s.budget.remaining)} left`), "error budget",
      serviceLink(s.id, name(s.id), { qos: s.budget.metric }), `, ${format.describe(s.budget.metric).title}: `, budgetTrouble(s.budget, host),
    ), "services with a budget at risk", href("", "", { condition: "budget" })),
    few(shortages, (shortage) => shortageItem(shortage, host), "shortages", href("capacity")),
  ];
  return likely.length + budgets.length + shortages.length > 0 && el("ol.events", null, items);
}

/** Names what has the least room, whether or not that is cause for alarm. */
export function tightest(status) {
  const least = (value) => status.services.filter((s) => value(s) != null).sort((a, b) => value(a) - value(b))[0];
  const [budget, room] = [least((s) => s.budget?.remaining), least((s) => (s.headroom?.known ? s.headroom.factor : null))];
  return el(
    "ol.events", { "data-key": "tightest" },
    budget && !budget.budget.at_risk && budget.budget.remaining < 1 && event("budget", `${format.percent(budget.budget.remaining)} left`, "least budget",
      serviceLink(budget.id, name(budget.id), { qos: budget.budget.metric }), ` has the least error budget left, for ${format.describe(budget.budget.metric).title}.`),
    room && event("room", headroomText(room.headroom), "least headroom",
      el("a", { href: href("capacity") }, name(room.vm)), " has the least room for more load.", room.headroom.resource && [" ", name(format.capital(format.resource(room.headroom.resource))), " runs out first."]),
  );
}

// Shows the view that the address names, and keeps it up to date.
// A view is {page, title, element, load(host), failed(), close()}. load may return the time of the sample that it got.

import { address } from "./address.js";
import { capacityView } from "./capacity.js";
import { get, isReport, Refusal, report, Unreachable } from "./data.js";
import { badge, el, empty, muted } from "./dom.js";
import { fill } from "./fill.js";
import * as format from "./format.js";
import { incidentsView } from "./incidents.js";
import { overviewView } from "./overview.js";
import { sourcesView } from "./sources.js";

const main = document.querySelector("main");
const PATIENCE = 4000; // milliseconds after which a daemon that has not answered is reported
let view;
let shown; // the time of the sample that the view shows
let failing; // the view may have dropped its answers, so it is loaded again even without a new sample
let timer;
let incomplete; // a module did not arrive, and a browser does not ask for it again until the page is reloaded

async function viewOf({ page, id }) {
  // The charts are half of the code, and the overview need not wait for them.
  if (page === "service") return (await import("./service.js")).serviceView(id);
  if (page === "incident") return (await import("./incident.js")).incidentView(id);
  if (page === "incidents") return incidentsView();
  if (page === "capacity") return capacityView();
  return page === "sources" ? sourcesView() : overviewView();
}

async function navigate() {
  const { hash } = location;
  const next = await viewOf(address()).catch((error) => {
    incomplete = Boolean(view); // never on arrival, or the page could reload for ever
    showFailure(new Unreachable(error.message));
  });
  if (!next || hash !== location.hash) return next?.close?.();
  view?.close?.();
  view = next;
  shown = null;
  document.title = `${view.title} · qosd`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.page === view.page ? "page" : null;
  }
  main.replaceChildren(view.element);
  return refresh();
}

/** Asks for the smallest document, and reloads the view only when there is a new sample. */
async function refresh() {
  const current = view;
  let wait = 3;
  clearTimeout(timer);
  const stalled = setTimeout(() => showFailure(new Unreachable("it is not answering")), PATIENCE);
  try {
    const [{ host }] = await Promise.all([get("sources"), format.described() || get("descriptors").then(format.describeWith)]);
    clearTimeout(stalled);
    if (incomplete) location.reload();
    wait = Math.min(10, Math.max(1, host.interval_seconds / 3));
    showHost(host);
    if (current === view && (host.time !== shown || failing)) await load(current, host);
  } catch (error) {
    clearTimeout(stalled);
    showFailure(error);
  }
  clearTimeout(timer);
  if (!isReport && !document.hidden) timer = setTimeout(refresh, wait * 1000);
}

async function load(current, host) {
  let content = current.element;
  let loaded;
  failing = false;
  try {
    loaded = await current.load({ ...host, now: Math.floor(format.unix(host.time)) });
  } catch (error) {
    if (error.status !== 404) throw error;
    content = empty(`${format.capital(error.message)}. `, el("a", { href: "#/" }, "Go to the overview."));
  }
  if (current !== view) return;
  shown = loaded ?? host.time;
  if (!main.contains(content)) main.replaceChildren(content);
}

function showHost(host) {
  const time = format.unix(host.time);
  const every = format.duration(host.interval_seconds);
  fill(
    document.getElementById("host"),
    host.simulated && badge("info", "Simulated", "These figures come from a simulated host, not from real VMs."),
    muted(isReport ? `Report from ${format.moment(format.unix(report.start))} to ${format.moment(time)}` : `Sampled at ${format.clock(time)}, every ${every}`),
  );
  const sources = document.querySelector('[data-page="sources"]');
  if (sources) fill(sources, "Sources", host.sources_down > 0 && badge("bad", `${host.sources_down} down`));
  showBanner(host.stale && ["warn", "Sampling has stopped.", `The last sample is from ${format.moment(time)}. See the daemon's log.`]);
}

function showFailure(error) {
  failing = true;
  view?.failed?.();
  if (error instanceof Refusal) {
    showBanner(["info", error.status === 503 ? "Starting." : "Refused.", `${format.capital(error.message)}.`]);
    return;
  }
  if (!(error instanceof Unreachable)) {
    console.error(error);
    showBanner(["bad", "The page could not show the daemon's answer.", `Reload it, in case qosd was upgraded (${error.message}).`]);
    return;
  }
  const old = shown ? `What you see is from ${format.moment(format.unix(shown))}. ` : "";
  showBanner(["bad", "The daemon is unreachable.", `${old}Trying again every few seconds (${error.message}).`]);
}

/** Shows [tone, headline, text], or nothing. */
function showBanner(banner) {
  const [tone, headline, text] = banner || [];
  main.classList.toggle("old", Boolean(banner));
  fill(document.getElementById("banners"), banner && el(`p.banner.${tone}`, null, el("b", null, headline), ` ${text}`));
}

addEventListener("hashchange", () => {
  navigate();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.addEventListener("keydown", (event) => {
  const search = document.querySelector('input[type="search"]');
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
navigate();

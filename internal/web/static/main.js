// Shows the view that the address names, and keeps it up to date.
// A view is {page, title, element, load(), close()}. load may return the time of the sample that it got.

import { capacityView } from "./capacity.js";
import { get, isReport, Refusal } from "./data.js";
import { badge, el, empty, fill, muted } from "./dom.js";
import * as format from "./format.js";
import { overviewView } from "./overview.js";
import { sourcesView } from "./sources.js";

const main = document.querySelector("main");
let view;
let shown; // the time of the sample that the view shows
let timer;
let incomplete; // a module did not arrive, and a browser does not ask for it again until the page is reloaded

async function viewOf(hash) {
  const [, page, id] = hash.match(/^#\/([^/]*)\/?(.*)/) ?? [];
  if (page === "service") {
    // The charts are half of the code, and the overview need not wait for them.
    const { serviceView } = await import("./service.js");
    return serviceView(new URLSearchParams(`id=${id}`).get("id"));
  }
  if (page === "capacity") return capacityView();
  return page === "sources" ? sourcesView() : overviewView();
}

async function navigate() {
  const { hash } = location;
  const next = await viewOf(hash).catch((error) => {
    incomplete = Boolean(view); // never on arrival, or the page could reload for ever
    showFailure(error);
  });
  if (!next || hash !== location.hash) return next?.close?.();
  view?.close?.();
  view = next;
  shown = null;
  document.title = `${view.title} · qosd`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.page === view.page ? "page" : null;
  }
  fill(main, view.element);
  return refresh();
}

/** Asks for the smallest document, and reloads the view only when there is a new sample. */
async function refresh() {
  const current = view;
  let wait = 3;
  clearTimeout(timer);
  try {
    const { host } = await get("sources");
    if (incomplete) location.reload();
    wait = Math.min(10, Math.max(1, host.interval_seconds / 3));
    showHost(host);
    if (current === view && host.time !== shown) await load(current, host.time);
  } catch (error) {
    showFailure(error);
  }
  clearTimeout(timer);
  if (!isReport && !document.hidden) timer = setTimeout(refresh, wait * 1000);
}

async function load(current, time) {
  let content = current.element;
  let loaded;
  try {
    loaded = await current.load();
  } catch (error) {
    if (error.status !== 404) throw error;
    content = empty(`${format.capital(error.message)}. `, el("a", { href: "#/" }, "See all services."));
  }
  if (current !== view) return;
  shown = loaded ?? time;
  if (!main.contains(content)) fill(main, content);
}

function showHost(host) {
  const time = format.unix(host.time);
  const every = format.duration(host.interval_seconds);
  fill(
    document.getElementById("host"),
    host.simulated && badge("info", "Simulated", "These figures come from a simulated host, not from real VMs."),
    muted(isReport ? `Report up to ${format.moment(time)}` : `Sampled at ${format.clock(time)}, every ${every}`),
  );
  const sources = document.querySelector('[data-page="sources"]');
  if (sources) fill(sources, "Sources", host.sources_down > 0 && badge("bad", `${host.sources_down} down`));
  showBanner(host.stale && ["warn", "Sampling has stopped.", `The last sample is from ${format.moment(time)}. See the daemon's log.`]);
}

function showFailure(error) {
  if (error instanceof Refusal) {
    showBanner(["info", error.status === 503 ? "Starting." : "Refused.", `${format.capital(error.message)}.`]);
    return;
  }
  const old = shown ? `What you see is from ${format.moment(format.unix(shown))}. ` : "";
  showBanner(["bad", "The daemon is unreachable.", `${old}Trying again every few seconds (${error.message}).`]);
}

/** Shows [tone, headline, text], or nothing. A screen reader announces each change, so repeats are skipped. */
function showBanner(banner) {
  const banners = document.getElementById("banners");
  const [tone, headline, text] = banner || [];
  main.classList.toggle("old", Boolean(banner));
  if (!banner) fill(banners);
  else if (banners.textContent !== `${headline} ${text}`) fill(banners, el(`p.banner.${tone}`, null, el("b", null, headline), ` ${text}`));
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

// Builds elements. Strings only ever become text nodes, so no name can be markup.

/** Makes an element. "tag.a.b" adds classes; an "on..." attribute sets a handler. */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = ["svg", "path"].includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node[name] = (event) => void value(event); // returning false would cancel the event
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

export const present = (children) => children.flat(Infinity).filter(Boolean);

/**
 * Makes a table. A column is {title, cell(row), kind, help}, where kind names classes.
 * key(row), if given, lets a row keep its selected text and focus when the order changes.
 */
export function table(columns, rows, key) {
  const shown = columns.filter(Boolean);
  const head = shown.map((c) => el("th", { scope: "col", class: c.kind, title: c.help }, c.title));
  const body = rows.map((row) => el("tr", { "data-key": key?.(row) }, shown.map((c) => el("td", { class: c.kind, "data-title": c.title }, c.cell(row)))));
  return el("div.scroll", null, el("table", null, el("thead", null, el("tr", null, head)), el("tbody", null, body)));
}

/** Makes a titled box. */
export function card(title, subtitle, ...content) {
  return el("section.card", null, el("h2", null, title), subtitle && el("p.subtitle", null, subtitle), content);
}

/** Makes a row of buttons of which one is pressed. An option is [value, label]. */
export function choice(label, options, current, choose) {
  const buttons = options.map(([value, text]) =>
    el("button", { type: "button", "aria-pressed": value === current, "data-key": `${label} ${value}`, onclick: () => choose(value) }, text),
  );
  return el("div.choice", { role: "group", "aria-label": label }, buttons);
}

export const badge = (tone, text, help) => el(`span.badge.${tone}`, { title: help }, text);
export const toned = (tone, ...content) => el(tone ? `span.text.${tone}` : "span", null, content);
export const muted = (...content) => el("span.muted", null, content);
export const empty = (...content) => el("p.empty", null, content);
export const name = (text) => el("bdi.name", null, text);
export const notes = (list) => list?.length > 0 && el("ul.notes", null, list.map((note) => el("li", null, note)));
export const stacked = (main, small) => [el("div", null, main), small && el("small", null, small)];
export const tile = (label, value, note, help) => el("div.card.tile", { title: help }, el("small", null, label), el("b", null, value), el("small", null, note));
export const heading = (title, subtitle) => el("div", null, el("h1", null, title), subtitle && el("p.subtitle", null, subtitle));

/** Makes a line of an ol.events: a time with a note under it, and what happens then. */
export const event = (key, time, note, ...text) => el("li", { "data-key": key }, el("div.time", null, stacked(time, note)), el("div", null, text));

/** Draws a share from 0 to 1 as a bar. */
export const bar = (share) => el("span.bar", null, el("span", { style: { width: `${100 * Math.max(0, share ?? 0)}%` } }));

/** Joins items as in "a, b and c", with at most limit of them named. */
export function listed(items, limit = Infinity) {
  const shown = items.length > limit ? [...items.slice(0, limit), `${items.length - limit} more`] : items;
  return shown.map((item, i) => [i > 0 && (i < shown.length - 1 ? ", " : " and "), item]);
}

// Builds elements. Strings only ever become text nodes, so no name can be markup.

/** Makes an element. "tag.a.b" adds classes; an "on..." attribute adds a listener. */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

/** Replaces a node's children. Focus returns to the element that has the same data-key. */
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...present(children));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Makes a table. A column is {title, cell(row), kind, help}, where kind names classes. */
export function table(columns, rows) {
  const shown = columns.filter(Boolean);
  const head = shown.map((c) => el("th", { scope: "col", class: c.kind, title: c.help }, c.title));
  const body = rows.map((row) => el("tr", null, shown.map((c) => el("td", { class: c.kind }, c.cell(row)))));
  return el("div.scroll", null, el("table", null, el("thead", null, el("tr", null, head)), el("tbody", null, body)));
}

/** Makes a titled box. */
export function card(title, subtitle, ...content) {
  return el("section.card", null, el("h2", null, title), subtitle && el("p.subtitle", null, subtitle), content);
}

/** Makes a row of buttons of which one is pressed. An option is [value, label]. */
export function choice(label, options, current, choose) {
  const buttons = options.map(([value, text]) =>
    el("button", { "aria-pressed": value === current, "data-key": `${label} ${value}`, onclick: () => choose(value) }, text),
  );
  return el("div.choice", { role: "group", "aria-label": label }, buttons);
}

export const badge = (tone, text, help) => el(`span.badge.${tone}`, { title: help }, text);
export const muted = (...content) => el("span.muted", null, content);
export const empty = (...content) => el("p.empty", null, content);
export const name = (text) => el("bdi.name", null, text);
export const notes = (list) => list?.length > 0 && el("ul.notes", null, list.map((note) => el("li", null, note)));

/** Draws a share from 0 to 1 as a bar. */
export const bar = (share) => el("span.bar", null, el("span", { style: { width: `${100 * (share ?? 0)}%` } }));

export function serviceLink(id, ...content) {
  return el("a", { href: `#/service/${encodeURIComponent(id)}`, "data-key": id }, content);
}

// Updates the page in place, so that a new sample leaves selected text, scroll positions and focus alone.

import { present } from "./dom.js";

const held = new Map(); // selected text nodes, with what each will say once it is no longer selected

/**
 * Makes a node's children look like the given ones, which must be newly made. The
 * nodes that are there stay where they can, matched by data-key or else in order.
 */
export function fill(node, ...children) {
  const selection = getSelection();
  const selected = selection.isCollapsed ? null : selection.getRangeAt(0);
  reconcile(node, present(children).map((child) => (child instanceof Node ? child : new Text(child))), selected);
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0]}`;

function reconcile(parent, wanted, selected) {
  const unused = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((fresh) => {
    const old = unused.get(identity(fresh))?.shift();
    return old ? update(old, fresh, selected) : fresh;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of children) {
    // Moving a node would take away its selection or focus, so the others move around it.
    const inUse = () => node.isConnected && (selected?.intersectsNode(node) || node.contains(document.activeElement));
    if (node === next || (next && inUse() && next.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh, selected) {
  if (old instanceof Text) {
    held.delete(old);
    if (selected?.intersectsNode(old)) held.set(old, fresh.data);
    else if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // The reader decides whether a <details> is open, and the page's policy allows no style attribute.
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  reconcile(old, [...fresh.childNodes], selected);
  return old;
}

/** Lets every text catch up. The reader has changed the view, or selected something else. */
export function releaseSelected() {
  for (const [node, text] of held) if (node.data !== text) node.data = text;
  held.clear();
}

document.addEventListener("selectionchange", () => getSelection().isCollapsed && releaseSelected());

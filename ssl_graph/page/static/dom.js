// Drawing. Whatever comes from the data goes into the page as text, never as markup.

const SVG = new Set(["svg", "polygon", "polyline", "line", "text"]);
const drawn = new WeakMap();

/** `key` keeps an element with its row, and `on` has the events that it sends, by DOM event.
 * @param {string} tag @param {Record<string, unknown>} about */
export function h(tag, about = {}, ...children) {
  const { key, on = {}, ...attributes } = about;
  const shown = children.flat(9).filter((child) => child || child === 0);
  return { tag, key: key ?? attributes.id, on, attributes, children: shown };
}

/** The event that the nearest element sends for this DOM event. */
export function eventAt(element, name) {
  return element && (drawn.get(element)?.on[name] ?? eventAt(element.parentElement, name));
}

/** Elements that stay are not touched, so that they keep their focus and their scrolling. */
export function patch(parent, nodes) {
  const identity = (node) => (node?.tag ? `${node.tag} ${node.key ?? ""}` : "text");
  const spare = new Map();
  for (const child of parent.childNodes) {
    const name = identity(drawn.get(child));
    if (!spare.has(name)) spare.set(name, []);
    spare.get(name).push(child);
  }
  const elements = nodes.map((node) => updated(spare.get(identity(node))?.shift(), node));
  for (const child of [...spare.values()].flat()) child.remove();
  let next = parent.firstChild;
  for (const element of elements) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
}

function updated(old, node) {
  if (!node.tag && old && old.data !== String(node)) old.data = node;
  if (!node.tag) return old ?? document.createTextNode(node);
  const space = SVG.has(node.tag) ? "2000/svg" : "1999/xhtml";
  const element = old ?? document.createElementNS(`http://www.w3.org/${space}`, node.tag);
  const before = drawn.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...node.attributes })) {
    const value = node.attributes[name];
    const isAbsent = value == null || (value === false && !name.startsWith("aria-"));
    if (name === "value" && node.tag === "input") {
      if (element.value !== value) element.value = value;
    } else if (value === before[name]) continue;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (isAbsent) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  drawn.set(element, node);
  patch(element, node.children);
  const isOtherOption = node.tag === "select" && element.value !== node.attributes.value;
  if (isOtherOption) element.value = node.attributes.value;
  return element;
}

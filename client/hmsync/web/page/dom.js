// Elements are built from nodes and strings, never from markup, so stored text stays text.

const SVG = "http://www.w3.org/2000/svg";

/** `h("button.primary", { onclick }, "Save")`. Attributes are optional; empty children are left out. */
export function h(selector, ...contents) {
  return build((tag) => document.createElement(tag), selector, contents);
}

export function svg(selector, ...contents) {
  return build((tag) => document.createElementNS(SVG, tag), selector, contents);
}

const drawn = new WeakMap();

/** Replace an element's children. If that removes the focus, it goes to the same control again. */
export function fill(element, ...children) {
  drawn.delete(element);
  keepingFocus(element, () => element.replaceChildren(...present(children)));
  return element;
}

/** As `fill`, but if nothing is new, what was selected, scrolled or opened there stays so. */
export function refill(element, ...children) {
  const fresh = h("div", children);
  if (drawn.get(element)?.isEqualNode(fresh)) return;
  const copy = fresh.cloneNode(true);
  fill(element, [...fresh.childNodes]);
  drawn.set(element, copy);
}

/** Give `element` these children. Those that it has are not moved, so its scrolling holds. */
export function arrange(element, children) {
  const wanted = new Set(children);
  keepingFocus(element, () => {
    for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
    let next = element.firstElementChild;
    for (const child of children) {
      if (child === next) next = next.nextElementSibling;
      else element.insertBefore(child, next);
    }
  });
}

function keepingFocus(element, change) {
  const name = element.contains(document.activeElement) && document.activeElement.dataset.name;
  change();
  if (!name || element.contains(document.activeElement)) return;
  element.querySelector(`[data-name="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}

/** Resolves once what has been put on the page is on the screen. */
export function painted() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

function build(create, selector, contents) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  element.classList.add(...classes);
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(contents));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

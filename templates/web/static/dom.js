export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

// Listens on the document, so it holds for pages and parts that arrive later.
export function on(type, selector, handler) {
  const listener = (event) => {
    const target = event.target.closest?.(selector);
    if (target) handler(event, target);
  };
  document.addEventListener(type, listener, type === "toggle"); // toggle does not bubble
}

export const emit = (type, detail) => document.dispatchEvent(new CustomEvent(type, { detail }));
export const when = (type, handler) => document.addEventListener(type, (event) => handler(event.detail));

// Only for HTML that the server rendered, and so escaped.
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function toast(message) {
  const note = element("div", "toast", message);
  $("#toasts").append(note);
  setTimeout(() => note.remove(), 4000);
}

export function showError(place, error) {
  clearError(place);
  const detail = element("p", "next", element("code", "", `[${error.code}]`), error.next ? ` Next: ${error.next}` : "");
  const box = element("div", "notice bad form-error", element("div", "", element("p", "", error.message), detail));
  box.setAttribute("role", "alert");
  Object.assign(box.dataset, { local: "", code: error.code, error: error.message });
  place.append(box);
  hideRepeatedErrors();
  box.scrollIntoView({ block: "nearest" });
}

export function clearError(place) {
  $(":scope > .form-error", place)?.remove();
  hideRepeatedErrors();
}

// One cause is told once: beside the form that met it, or else where it comes first. A transcript is a record.
export function hideRepeatedErrors() {
  const told = new Map();
  const inForms = $$("main .form-error:not(dialog:not([open]) *)");
  for (const box of [...inForms, ...$$("[data-error]:not(.form-error, #transcript *)")]) {
    const place = box.closest("#jobs") ?? box; // two jobs are two failures, even in the same words
    if (!told.has(box.dataset.error)) told.set(box.dataset.error, place);
    box.hidden = told.get(box.dataset.error) !== place && !box.matches(".form-error, #health *");
  }
}

// Makes `old` look like `fresh` while keeping what the user did: focus, typing, folds, selection, scrolling.
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    const grew = fresh.data.startsWith(old.data);
    return grew ? old.appendData(fresh.data.slice(old.data.length)) : old.replaceData(0, old.length, fresh.data);
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (name === "tabindex" && old === document.activeElement) continue; // without it, the focus would go
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!("keep" in old.dataset)) morphChildren(old, fresh);
}

export function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id).filter(Boolean));
  const spare = [];
  for (const node of [...old.childNodes]) {
    if (node.id && !ids.has(node.id)) node.remove();
    else if (node.dataset?.local === undefined) spare.push(node);
  }
  for (const node of wanted) {
    const index = spare.findIndex((other) => other.nodeName === node.nodeName && other.id === node.id);
    const match = index < 0 ? null : spare.splice(index, 1)[0];
    if (match) morph(match, node);
    if (index !== 0) old.insertBefore(match ?? node, spare[0] ?? $(":scope > [data-local]", old));
  }
  spare.forEach((node) => node.remove());
}

// Talks to the server, and puts its answers on the page without disturbing the reader.

export const words = document.body.dataset;
export const page = document.getElementById("page");
const notice = document.getElementById("notice");

export class Failure extends Error {
  // A status of 0 is no answer at all.
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function failureOf(status, body) {
  try {
    return new Failure(JSON.parse(body).message, status);
  } catch {
    // Only the workbench answers in JSON, so this is its door, or nothing.
    return new Failure(words.offline, 0);
  }
}

export async function ask(url, options = {}) {
  const headers = { "X-Requested-With": "fetch", ...options.headers };
  const response = await fetch(url, { ...options, headers }).catch(() => null);
  if (!response?.ok) throw failureOf(response?.status, await response?.text());
  return response;
}

export async function askText(url, options) {
  return (await ask(url, options)).text();
}

export function tell(message, { offerReload = false } = {}) {
  notice.hidden = !message;
  notice.querySelector("p").textContent = message ?? "";
  notice.querySelector("[data-reload]").hidden = !offerReload;
}

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html").getElementById("page");
}

function copyAttributes(shown, next) {
  for (const { name } of [...shown.attributes]) {
    if (!next.hasAttribute(name) && name !== "open" && name !== "aria-invalid") shown.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

function copyValue(shown, value, checked) {
  if (shown.matches("[type=checkbox], [type=radio]")) shown.checked = checked;
  else if (shown.matches("select")) shown.value = value;
  else if (shown !== document.activeElement && !shown.hasAttribute("aria-invalid")) shown.value = value;
}

// Changes `shown` into `next` in place, so that focus, scrolling and what is being typed all stay.
function morph(shown, next) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== next.nodeValue) shown.nodeValue = next.nodeValue;
    return;
  }
  if (shown.hasAttribute("data-keep")) return;
  const { value, checked } = next;
  copyAttributes(shown, next);
  const byId = new Map([...shown.children].filter((child) => child.id).map((child) => [child.id, child]));
  const staying = new Set([...next.children].map((child) => child.id));
  for (const [id, child] of byId) if (!staying.has(id)) child.remove();
  let place = shown.firstChild;
  for (const wanted of [...next.childNodes]) {
    const twin = wanted.id ? byId.get(wanted.id) : !place?.id && place?.nodeName === wanted.nodeName ? place : null;
    if (!twin) {
      shown.insertBefore(wanted, place);
      continue;
    }
    // Whatever stands before its twin and has no id of its own is left over. To move the twin would blur it.
    while (place !== twin && !place.id) [place] = [place.nextSibling, place.remove()];
    // Those that it passes are moved after it, in their turn.
    if (twin === place || twin.matches(":focus-within, :has(:popover-open)")) place = twin.nextSibling;
    else shown.insertBefore(twin, place);
    morph(twin, wanted);
  }
  while (place) [place] = [place.nextSibling, place.remove()];
  if (shown.matches("input, textarea, select")) copyValue(shown, value, checked);
}

export function show(next) {
  const focused = document.activeElement;
  morph(page, next);
  if (focused.isConnected && document.activeElement !== focused) focused.focus();
  document.dispatchEvent(new Event("page-changed"));
}

// Shows that `element` is at work, and tells of any failure.
export async function whileBusy(element, work) {
  element.setAttribute("aria-busy", "true");
  try {
    await work();
    tell(null);
  } catch (failure) {
    tell(failure.message);
  } finally {
    element.removeAttribute("aria-busy");
  }
}

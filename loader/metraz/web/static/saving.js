// Saves each control of a valuation as it changes, one after another.

import { askText, page, parse, show, tell, words } from "./page.js";

const TYPING_PAUSE_MS = 600;
const RETRY_MS = 3000;
const status = document.getElementById("saving");

// By field, in the order of change.
const waiting = new Map();
let revision = Number(page.dataset.revision);
let sending = null;
let timer = null;

function refuse(field, failure) {
  const control = document.getElementById(field);
  control?.setAttribute("aria-invalid", "true");
  const label = control?.labels?.[0]?.querySelector("span")?.textContent ?? control?.ariaLabel;
  tell(label ? `${label}: ${failure.message}` : failure.message);
}

async function sendWaiting() {
  let latest = null;
  for (const [field, text] of waiting) {
    try {
      const body = JSON.stringify({ revision, field, text });
      const headers = { "Content-Type": "application/json" };
      latest = parse(await askText(location.href, { method: "POST", headers, body }));
      revision = Number(latest.dataset.revision);
      document.getElementById(field)?.removeAttribute("aria-invalid");
      if (!page.querySelector("[aria-invalid]")) tell(null);
    } catch (failure) {
      if (failure.status === 422) {
        refuse(field, failure);
      } else {
        // It stays in the queue, and on the page, so that nothing typed is lost.
        tell(failure.message, { offerReload: failure.status === 409 });
        if (failure.status === 0 || failure.status === 503) timer = setTimeout(flush, RETRY_MS);
        return false;
      }
    }
    if (waiting.get(field) === text) waiting.delete(field);
  }
  // What was typed meanwhile must not be painted over.
  if (waiting.size) return sendWaiting();
  if (latest) show(latest);
  return true;
}

// Resolves to whether the server has had everything.
export function flush() {
  clearTimeout(timer);
  if (!waiting.size) return sending ?? Promise.resolve(true);
  sending ??= sendWaiting().then((isSent) => {
    sending = null;
    status.textContent = isSent && !page.querySelector("[aria-invalid]") ? words.saved : words.notSaved;
    return isSent;
  });
  return sending;
}

export function save(field, text, pauseMs = 0) {
  waiting.set(field, text);
  status.textContent = words.saving;
  clearTimeout(timer);
  if (!pauseMs) return flush();
  timer = setTimeout(flush, pauseMs);
}

export function abandon() {
  waiting.clear();
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-field]")) return;
  if (target.matches("[type=checkbox]")) save(target.name, target.checked ? "yes" : "no");
  else save(target.name, target.value, target.matches("select, [type=radio]") ? 0 : TYPING_PAUSE_MS);
});

document.addEventListener("change", flush);

document.addEventListener("click", async ({ target, defaultPrevented }) => {
  const button = target.closest("button[data-field]");
  if (!button || defaultPrevented) return;
  const isSent = await save(button.name, button.value);
  if (isSent && button.name === "update") document.getElementById("changes").replaceChildren();
});

// A link waits for what is still on its way.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([data-in-place])");
  if (!link || !waiting.size) return;
  event.preventDefault();
  if (await flush()) location.assign(link.href);
});

document.addEventListener("visibilitychange", flush);
addEventListener("beforeunload", (event) => {
  if (waiting.size) event.preventDefault();
});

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
let refusal = "";

// A typed text stays, for the user to mend. Any other control goes back to what is saved.
function refuse(field, failure) {
  const control = document.getElementById(field);
  if (control?.matches("textarea, input:not([type=checkbox])")) control.setAttribute("aria-invalid", "true");
  else if (control?.matches("[type=checkbox]")) control.checked = control.defaultChecked;
  else if (control?.matches("select")) for (const option of control.options) option.selected = option.defaultSelected;
  const label = control?.labels?.[0]?.querySelector("span")?.textContent ?? control?.ariaLabel;
  refusal = label ? `${label}: ${failure.message}` : failure.message;
  tell(refusal);
}

const isUnsaved = () => waiting.size > 0 || page.querySelector("[aria-invalid]") !== null;

// What was refused until the figures were updated is tried again.
function updated() {
  document.getElementById("changes").replaceChildren();
  for (const control of page.querySelectorAll("[aria-invalid]")) waiting.set(control.name, control.value);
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
      if (field === "update") updated();
      if (!page.querySelector("[aria-invalid]")) tell(null);
    } catch (failure) {
      if (failure.status === 422) {
        refuse(field, failure);
      } else {
        // It stays in the queue, and on the page, so that nothing typed is lost.
        tell(failure.message, { offerReload: failure.status !== 0 });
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
function flush() {
  clearTimeout(timer);
  if (!waiting.size) return sending ?? Promise.resolve(true);
  sending ??= sendWaiting().then((isSent) => {
    sending = null;
    status.textContent = isUnsaved() ? words.notSaved : words.saved;
    return isSent;
  });
  return sending;
}

// Before the page is left or a file is made. If not, it says why.
export async function allIsSaved() {
  if ((await flush()) && isUnsaved()) tell(refusal, { offerReload: true });
  return !isUnsaved();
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

document.addEventListener("click", ({ target, defaultPrevented }) => {
  const button = target.closest("button[data-field]");
  if (!button || defaultPrevented) return;
  save(button.name, button.value);
});

// A link waits for what is still on its way.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([data-in-place])");
  if (!link || !isUnsaved()) return;
  event.preventDefault();
  if (await allIsSaved()) location.assign(link.href);
});

document.addEventListener("visibilitychange", flush);
addEventListener("beforeunload", (event) => {
  if (waiting.size) event.preventDefault();
});

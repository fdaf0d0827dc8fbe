// Starts what the page has a place for.

import { ask, askText, page, parse, show, tell, whileBusy } from "./page.js";
import { abandon, allIsSaved } from "./saving.js";

const has = (id) => document.getElementById(id);

async function visit(url) {
  if (!(await allIsSaved())) return;
  whileBusy(page, async () => {
    const next = parse(await askText(url));
    // Saving goes by the revision that the reader has seen, so another tab's work is met with a whole page.
    if (next.dataset.revision !== page.dataset.revision) return location.assign(url);
    show(next);
    history.replaceState(null, "", url);
  });
}

async function download(url, button) {
  if (!(await allIsSaved())) return;
  whileBusy(button, async () => {
    const response = await ask(url);
    const name = response.headers.get("Content-Disposition")?.match(/filename="?([^";]+)/)?.[1];
    if (!name) return location.assign(url);
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name }).click();
  });
}

// Before any other listener, so that a refusal stops them.
document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}, { capture: true });

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("a[data-in-place]")) {
    event.preventDefault();
    visit(target.href);
  }
  if (target.matches("[data-dismiss]")) tell(null);
  if (target.matches("[data-back]")) history.back();
  if (target.matches("[data-reload]")) {
    abandon();
    location.reload();
  }
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.matches("[data-busy]")) submitter.ariaBusy = "true";
  if (!form.matches("[data-in-place], [data-download]")) return;
  event.preventDefault();
  const url = new URL(form.action);
  url.search = new URLSearchParams(new FormData(form, submitter));
  if (submitter?.closest("[data-download]")) download(url, submitter);
  else visit(url);
});

has("turn")?.addEventListener("input", ({ target }) => {
  const picture = document.querySelector("#model img");
  picture.src = new URL(`?turn=${target.value}`, picture.src);
});

// A page that comes back from the history would show a revision that has passed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

if (has("map")) await import("./map.js");
if (has("search")) await import("./search.js");
if (has("upload")) await import("./loading.js");
document.body.classList.add("ready");

const changes = has("changes");
if (changes) askText(changes.dataset.from).then((html) => (changes.innerHTML = html), (failure) => tell(failure.message));

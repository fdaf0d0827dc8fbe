// The search box, with its suggestions and the card of what it finds.

import { goTo } from "./map.js";
import { ask, askText, tell, words } from "./page.js";

const form = document.getElementById("search");
const box = document.getElementById("q");
const list = document.getElementById("suggested");
const found = document.getElementById("found");

let suggestions = [];
let active = -1;
// Answers may come out of order, and only the last question's counts.
let turn = 0;

function offer(next) {
  suggestions = next;
  const options = next.map(({ name }, place) =>
    Object.assign(document.createElement("li"), { id: `suggestion-${place}`, role: "option", textContent: name }));
  list.replaceChildren(...options);
  list.hidden = !next.length;
  box.ariaExpanded = String(!list.hidden);
  activate(-1);
}

function activate(place) {
  active = place;
  [...list.children].forEach((option, each) => (option.ariaSelected = String(each === place)));
  if (place < 0) box.removeAttribute("aria-activedescendant");
  else box.setAttribute("aria-activedescendant", list.children[place].id);
}

async function suggest() {
  const own = ++turn;
  const answer = await (await ask(`${form.dataset.suggestions}?${new URLSearchParams({ q: box.value })}`)).json();
  if (own === turn) offer(answer);
}

async function find(query) {
  const own = ++turn;
  offer([]);
  found.textContent = words.looking;
  try {
    const html = await askText(`${form.dataset.found}?${new URLSearchParams(query)}`);
    if (own !== turn) return;
    found.innerHTML = html;
    const place = JSON.parse(found.querySelector("[data-place]")?.dataset.place ?? "null");
    if (place) goTo(place, { isProperty: true });
    found.querySelector("button")?.focus();
  } catch (failure) {
    found.textContent = failure.message;
  }
}

function choose({ name, kind, x, y }) {
  const isProperty = kind === "address" || kind === "parcel";
  box.value = isProperty ? name : `${name} `;
  if (isProperty) return find({ q: name });
  if (x !== null) goTo([x, y], { isProperty });
  box.dispatchEvent(new Event("input"));
}

box.addEventListener("input", () => suggest().catch((failure) => tell(failure.message)));
box.addEventListener("blur", () => offer([]));
box.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && suggestions.length) {
    event.preventDefault();
    activate(active < 0 && step < 0 ? suggestions.length - 1 : (active + step + suggestions.length) % suggestions.length);
  }
  if (event.key === "Escape") offer([]);
});
list.addEventListener("mousedown", (event) => {
  event.preventDefault();
  const place = [...list.children].indexOf(event.target);
  if (place >= 0) choose(suggestions[place]);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (active >= 0) choose(suggestions[active]);
  else find({ q: box.value });
});
found.addEventListener("click", ({ target }) => {
  const name = target.closest("[data-find]")?.dataset.find;
  if (name) find({ q: name });
});
document.addEventListener("point-picked", ({ detail }) => find(detail));

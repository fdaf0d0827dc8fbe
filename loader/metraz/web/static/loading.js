// Sends files, starts loads, and follows the one that is running.

import { askText, failureOf, page, parse, show, tell, whileBusy } from "./page.js";

const POLL_MS = 700;
const form = document.getElementById("upload");
const picker = form.elements.files;
const bar = form.querySelector("progress");
let timer = null;

function follow() {
  clearTimeout(timer);
  if (!page.hasAttribute("data-running")) return;
  timer = setTimeout(() => askText(location.href).then((html) => show(parse(html)), (failure) => tell(failure.message)), POLL_MS);
}

function upload() {
  if (!picker.files.length) return;
  const bytes = [...picker.files].reduce((sum, file) => sum + file.size, 0);
  if (bytes > Number(form.dataset.mostBytes)) return tell(form.dataset.tooLarge);
  // fetch() cannot tell how much it has sent.
  const request = new XMLHttpRequest();
  request.open("POST", form.action);
  request.setRequestHeader("X-Requested-With", "upload");
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { hidden: false, max: total, value: loaded });
  request.onloadend = () => {
    bar.hidden = true;
    form.reset();
    if (request.status === 200) show(parse(request.responseText));
    else tell(failureOf(request.status, request.responseText).message);
  };
  request.send(new FormData(form));
}

picker.addEventListener("change", upload);
// Anywhere on the page, or the browser would open the file in its place.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  picker.files = event.dataTransfer.files;
  upload();
});

document.addEventListener("submit", (event) => {
  const sent = event.target;
  if (!sent.matches("[data-send]")) return;
  event.preventDefault();
  whileBusy(sent, async () => show(parse(await askText(sent.action, { method: "POST", body: new FormData(sent) }))));
});

document.addEventListener("page-changed", follow);
follow();

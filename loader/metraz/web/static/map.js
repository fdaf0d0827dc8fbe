// The map, in the database's own metres. Its tiles come from the workbench, and its marks from the table beside it.

import { askText, tell } from "./page.js";
import { save } from "./saving.js";

const PICK_PX = 9;
const CLOSE_ZOOM = 18;
const element = document.getElementById("map");
const settings = JSON.parse(element.dataset.settings);

const at = ([x, y]) => L.latLng(y, x);
const crs = L.extend({}, L.CRS.Simple, {
  scale: (zoom) => 2 ** (zoom - settings.metreZoom),
  zoom: (scale) => Math.log2(scale) + settings.metreZoom,
});
const { minZoom, maxZoom, tilePx: tileSize } = settings;
const map = L.map(element, { crs, minZoom, maxZoom, zoomControl: false, doubleClickZoom: false, fadeAnimation: false });
map.attributionControl.setPrefix(false).addAttribution("GUGiK, RCN · Leaflet");
L.control.zoom({ zoomInTitle: element.dataset.zoomIn, zoomOutTitle: element.dataset.zoomOut }).addTo(map);
L.control.scale({ imperial: false }).addTo(map);
const tiles = L.tileLayer(settings.tiles, { tileSize, maxZoom, zIndex: 2 });
new ResizeObserver(() => map.invalidateSize()).observe(element);

const Orthophoto = L.TileLayer.extend({
  getTileUrl({ x, y, z }) {
    const side = tileSize / crs.scale(z);
    const [west, south, east, north] = [x * side, (-y - 1) * side, (x + 1) * side, -y * side];
    // WMS 1.3.0 takes a box in the order of the CRS's own axes.
    const box = settings.isNorthingFirst ? [south, west, north, east] : [west, south, east, north];
    const url = new URL(settings.orthophoto);
    const query = { SERVICE: "WMS", VERSION: "1.3.0", REQUEST: "GetMap", LAYERS: "Raster", STYLES: "", FORMAT: "image/jpeg",
                    CRS: settings.crs, BBOX: box.join(), WIDTH: tileSize, HEIGHT: tileSize };
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    return url.href;
  },
});
const photo = new Orthophoto("", { tileSize, maxZoom, zIndex: 1 }).on("tileerror", () => tell(element.dataset.photoFailed));
const photoSwitch = document.getElementById("photo");
// A browser may restore the tick, and GUGiK must hear nothing until the user asks.
photoSwitch.checked = false;
photoSwitch.addEventListener("change", () => {
  if (photoSwitch.checked) photo.addTo(map);
  else photo.remove();
  tiles.setUrl(settings.tiles + (photoSwitch.checked ? `${settings.tiles.includes("?") ? "&" : "?"}photo` : ""));
});

function mark(place, className, text = "", zIndexOffset = 0) {
  const label = document.createElement("span");
  label.textContent = text;
  // The table has the same sales for the keyboard.
  return L.marker(at(place), { icon: L.divIcon({ html: label, className: `mark-${className}`, iconSize: null }), keyboard: false, zIndexOffset });
}

const marks = L.layerGroup().addTo(map);
const markOfRow = new Map();

function drawRings(wkt, className) {
  for (const ring of wkt.split(")")) {
    const corners = [...ring.matchAll(/(-?[\d.]+) (-?[\d.]+)/g)].map(([, x, y]) => at([x, y]));
    if (corners.length) L.polygon(corners, { className, interactive: false }).addTo(marks);
  }
}

function drawMarks() {
  const described = document.getElementById("marks");
  if (!described) return;
  marks.clearLayers();
  markOfRow.clear();
  for (const row of document.querySelectorAll("tr[data-x]")) {
    const { x, y, number } = row.dataset;
    const marker = mark([x, y], number ? "taken" : "left", number, number ? 1000 - number : 0).addTo(marks);
    marker.on("click", () => {
      highlight(row);
      row.scrollIntoView({ block: "nearest" });
      pick(marker.getLatLng());
    });
    markOfRow.set(row, marker);
  }
  mark(JSON.parse(described.dataset.subject), "subject", "★", 2000).addTo(marks);
  drawRings(described.dataset.plot, "plot");
  drawRings(described.dataset.within, "area");
}

function highlight(chosen) {
  for (const [row, marker] of markOfRow) {
    row.classList.toggle("lit", row === chosen);
    marker.getElement()?.classList.toggle("lit", row === chosen);
  }
}

for (const type of ["mouseover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const row = target.closest?.("tr[data-x]");
    if (row) highlight(row);
  });
}
document.addEventListener("click", ({ target }) => {
  const marker = markOfRow.get(target.closest("tr[data-x]"));
  if (marker) map.panInside(marker.getLatLng(), { padding: [40, 40] });
});

// While an area is being drawn: its corners so far.
let outline = null;
const drawButton = document.getElementById("draw");

function toggleDrawing({ keep }) {
  const corners = outline?.getLatLngs()[0].map(({ lng, lat }) => `${lng.toFixed(1)} ${lat.toFixed(1)}`) ?? [];
  if (keep && corners.length >= 3) save("filter.within", `POLYGON((${[...corners, corners[0]].join(", ")}))`);
  outline?.remove();
  outline = outline ? null : L.polygon([], { className: "area", interactive: false }).addTo(map);
  element.classList.toggle("drawing", Boolean(outline));
  drawButton.ariaPressed = String(Boolean(outline));
  drawButton.textContent = outline ? drawButton.dataset.finish : drawButton.dataset.start;
}

drawButton?.addEventListener("click", () => toggleDrawing({ keep: true }));

async function showSalesAt(point) {
  const query = new URLSearchParams({ x: point.lng, y: point.lat, reach: PICK_PX / crs.scale(map.getZoom()) });
  const html = await askText(`${element.dataset.pick}?${query}`);
  const popup = L.popup({ maxHeight: 260, minWidth: 200 }).setLatLng(point).setContent(html).openOn(map);
  popup.getElement().querySelector(".leaflet-popup-close-button").ariaLabel = element.dataset.close;
  popup.getElement().querySelector("button")?.focus({ preventScroll: true });
}

function pick(point) {
  const corners = outline?.getLatLngs()[0] ?? [];
  const closesOutline = corners.length >= 3 && map.project(corners[0]).distanceTo(map.project(point)) < PICK_PX;
  if (closesOutline) toggleDrawing({ keep: true });
  else if (outline) outline.addLatLng(point);
  else if (element.dataset.pick) showSalesAt(point).catch((failure) => tell(failure.message));
  else document.dispatchEvent(new CustomEvent("point-picked", { detail: { x: point.lng, y: point.lat } }));
}

map.on("click", ({ latlng }) => pick(latlng));
element.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target === element) pick(map.getCenter());
  if (key === "Escape" && outline) toggleDrawing({ keep: false });
});

export function goTo(place, { isProperty }) {
  marks.clearLayers();
  if (isProperty) mark(place, "subject", "★").addTo(marks);
  map.setView(at(place), isProperty ? Math.max(map.getZoom(), CLOSE_ZOOM) : settings.metreZoom);
}

const home = at(JSON.parse(element.dataset.place));
const taken = [...document.querySelectorAll("tr.taken")].map(({ dataset }) => at([dataset.x, dataset.y]));
if (taken.length) map.fitBounds([home, ...taken], { padding: [30, 30], maxZoom: CLOSE_ZOOM });
else map.setView(home, document.getElementById("marks") ? CLOSE_ZOOM : settings.metreZoom);
tiles.addTo(map);
drawMarks();
document.addEventListener("page-changed", () => {
  map.closePopup();
  drawMarks();
});

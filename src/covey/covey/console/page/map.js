// A Web Mercator canvas: its view, its gestures and its tiles.

import { ask, redraw } from "./api.js";

const TILE = 256, EARTH_M = 40_075_017, MOST_TILES = 400, MOST_LOADING = 3, MAX_ZOOM = 21, TAP_PX = 8;
const canvas = document.getElementById("map");
export const pen = canvas.getContext("2d");
// The middle of the canvas, in worlds from the north-west; and the pixels across a world.
const view = { x: 0.5, y: 0.35, scale: 1024, width: 1, height: 1 };
let refit = null; // repeats the last fit, until the operator moves the map
export const hooks = { tap() {}, cursor: null };

const toWorld = ([lon, lat]) => [lon / 360 + 0.5, 0.5 - Math.asinh(Math.tan((lat * Math.PI) / 180)) / (2 * Math.PI)];
const nearest = (x) => x - Math.round(x); // the short way round

export function toScreen(point) {
  const [x, y] = toWorld(point);
  return [view.width / 2 + nearest(x - view.x) * view.scale, view.height / 2 + (y - view.y) * view.scale];
}

function toDegrees(left, top) {
  const x = view.x + (left - view.width / 2) / view.scale, y = view.y + (top - view.height / 2) / view.scale;
  return [360 * nearest(x - 0.5), (Math.atan(Math.sinh(2 * Math.PI * (0.5 - y))) * 180) / Math.PI];
}

export const pixelsPerM = () => (view.scale * Math.cosh(2 * Math.PI * (0.5 - view.y))) / EARTH_M;
export const size = () => [view.width, view.height];

export function fit(points, leastM = 300) {
  if (!points.length) return;
  refit = () => fit(points, leastM);
  const worlds = points.map(toWorld), first = worlds[0][0];
  const span = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [1e9, -1e9]);
  const [west, east] = span(worlds.map(([x]) => first + nearest(x - first))), [north, south] = span(worlds.map(([, y]) => y));
  Object.assign(view, { x: (west + east) / 2, y: (north + south) / 2 });
  const least = leastM / (view.scale / pixelsPerM()), { width, height } = canvas.getBoundingClientRect();
  view.scale = Math.max(0.85 * Math.min(width / Math.max(east - west, least), height / Math.max(south - north, least)), TILE);
  redraw();
}

export function centre(point) {
  refit = null;
  [view.x, view.y] = toWorld(point);
  redraw();
}

export function zoom(factor, left = view.width / 2, top = view.height / 2) {
  const scale = Math.min(Math.max(view.scale * factor, TILE), TILE * 2 ** MAX_ZOOM), shift = 1 / view.scale - 1 / scale;
  view.x += (left - view.width / 2) * shift;
  view.y += (top - view.height / 2) * shift;
  view.scale = scale;
  refit = null;
  redraw();
}

const fingers = new Map();
let travelled = 0;

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  travelled = fingers.size ? Infinity : 0;
  fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
};
canvas.onpointermove = ({ pointerId, offsetX: left, offsetY: top }) => {
  hooks.cursor = toDegrees(left, top);
  const from = fingers.get(pointerId), other = [...fingers].find(([id]) => id !== pointerId)?.[1];
  if (!from) return;
  fingers.set(pointerId, [left, top]);
  travelled += Math.hypot(left - from[0], top - from[1]);
  const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
  if (travelled >= TAP_PX) refit = null;
  if (other) return zoom(apart([left, top]) / apart(from), ...other);
  view.x -= (left - from[0]) / view.scale;
  view.y = Math.min(Math.max(view.y - (top - from[1]) / view.scale, 0), 1);
  redraw();
};
canvas.onpointerup = canvas.onpointercancel = ({ type, pointerId, offsetX, offsetY }) => {
  if (fingers.delete(pointerId) && type === "pointerup" && travelled < TAP_PX) hooks.tap(toDegrees(offsetX, offsetY), [offsetX, offsetY]);
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(2 ** -Math.max(Math.min(event.deltaY / 300, 1), -1), event.offsetX, event.offsetY);
}, { passive: false });
new ResizeObserver(() => (refit && canvas.clientWidth ? refit() : redraw())).observe(canvas);

export function clear() {
  const { width, height } = canvas.getBoundingClientRect(), ratio = devicePixelRatio;
  Object.assign(view, { width, height });
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  pen.fillStyle = "#f7f6f0";
  pen.fillRect(0, 0, width, height);
}

// By URL, least recently drawn first. A browser has few connections, and commands must never wait for tiles.
const tiles = new Map();
let loading = 0;

async function load(url) {
  if (url.startsWith("http")) {
    const image = Object.assign(new Image(), { src: url });
    return image.decode().then(() => image);
  }
  const response = await ask(url);
  return response.status === 200 ? createImageBitmap(await response.blob()) : null;
}

function tileAt(url) {
  const image = tiles.get(url);
  if (tiles.delete(url)) {
    tiles.set(url, image);
  } else if (loading < MOST_LOADING) {
    loading++;
    tiles.set(url, null);
    load(url).then((loaded) => tiles.set(url, loaded), () => setTimeout(() => tiles.delete(url), 5000))
      .finally(() => (loading--, redraw()));
    if (tiles.size > MOST_TILES) tiles.delete(tiles.keys().next().value);
  }
  return image;
}

export function drawTiles(template, maxZoom = MAX_ZOOM) {
  const level = Math.min(Math.max(Math.round(Math.log2(view.scale / TILE)), 0), maxZoom);
  const count = 2 ** level, side = view.scale / count;
  const left = view.x * view.scale - view.width / 2, top = view.y * view.scale - view.height / 2;
  const edge = (index, from) => Math.round((index * side - from) * devicePixelRatio) / devicePixelRatio;
  for (let y = Math.max(Math.floor(top / side), 0); y < count && y * side < top + view.height; y++) {
    for (let x = Math.floor(left / side); x * side < left + view.width; x++) {
      const image = tileAt(template.replace("{z}", level).replace("{x}", ((x % count) + count) % count).replace("{y}", y));
      const [west, north] = [edge(x, left), edge(y, top)];
      if (image) pen.drawImage(image, west, north, edge(x + 1, left) - west, edge(y + 1, top) - north);
    }
  }
}

const images = new Map();

// An image with three of its corners. The last one under that name shows until this has been decoded.
export function drawLayer(name, layer) {
  if (!layer) return;
  const held = images.get(name) ?? images.set(name, {}).get(name);
  if (held.wanted !== layer) {
    held.wanted = layer;
    const image = Object.assign(new Image(), { src: layer.image });
    image.decode().then(() => (Object.assign(held, { image, corners: layer.corners }), redraw()));
  }
  if (!held.image) return;
  const [[x, y], east, south] = held.corners.map(toScreen);
  pen.save();
  pen.transform(east[0] - x, east[1] - y, south[0] - x, south[1] - y, x, y);
  pen.drawImage(held.image, 0, 0, 1, 1);
  pen.restore();
}

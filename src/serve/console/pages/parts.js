// What the views are built from. Text only ever becomes a text node, so no data can become markup.
import { locale, t } from "./texts.js";

const SVG_TAGS = new Set(["svg", "g", "rect", "line", "path", "text", "title"]);

/** @param {string} spec A tag and classes: "td.number". @param {...*} parts Attributes in an object, and children. @returns {Element} */
export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(2)) {
    if (part?.constructor === Object) {
      for (const [name, value] of Object.entries(part)) name.startsWith("on") ? (node[name] = value) : node.setAttribute(name, value);
    } else if (part || part === 0) {
      node.append(part);
    }
  }
  return node;
}

/** Leaves a box alone if it would look the same, which keeps focus and selection. @param {Element} box @param {...*} parts */
export function fill(box, ...parts) {
  const fresh = h("div", ...parts);
  if (fresh.innerHTML !== box.innerHTML) box.replaceChildren(...fresh.childNodes);
}

/** @param {number} n @returns {string} */
export const count = (n) => Math.round(n).toLocaleString(locale);
/** @param {number} n @returns {string} */
export const brief = (n) => n.toLocaleString(locale, { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} bytes @returns {string} */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} ms @returns {string} */
export function duration(ms) {
  const s = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)} ms`;
  if (s < 60) return `${Number((ms / 1000).toFixed(1))} s`;
  return s < 3600 ? `${Math.floor(s / 60)} min ${s % 60} s` : `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
}

/** In the browser's zone. @param {number} ms @returns {string} */
export const moment = (ms) => new Date(ms).toLocaleString("sv-SE");

/** @param {number} ms @param {number} now The service's clock. @returns {Element} */
export function relative(ms, now) {
  const seconds = (ms - now) / 1000;
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, n]) => Math.abs(seconds) >= n) ?? ["second", 1];
  return h("span", { title: moment(ms) }, new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(Math.round(seconds / length), unit));
}

/** @param {string} status @returns {Element} */
export const pill = (status) => h(`span.pill.status.${status}`, t(status));
/** @param {string} value @param {string} label @param {boolean} [bad] @returns {Element} */
export const figure = (value, label, bad) => h("div.figure", h(bad ? "b.bad" : "b", value), h("span", label));
/** @param {string} name @returns {string} */
export const jobLink = (name) => `#/runs?job=${encodeURIComponent(name)}`;

/** @param {number} fraction @returns {Element} */
export function meter(fraction) {
  if (!(fraction > 0)) return h("div.meter.unknown");
  const level = h("i");
  level.style.width = `${Math.round(Math.min(fraction, 1) * 100)}%`;
  return h("div.meter", level);
}

/** @param {string[]} heads Keys of texts; "#key" is a column of numbers. @param {Element[]} rows @param {string} empty @returns {Element} */
export function table(heads, rows, empty) {
  const head = heads.map((key) => (key[0] === "#" ? h("th.number", t(key.slice(1))) : h("th", t(key))));
  return rows.length ? h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", rows))) : h("p.empty", t(empty));
}

/** A running run's counts are in its progress. @param {object} run @returns {object} */
export const counts = (run) => run.progress ?? run;

/** @param {?object} progress @returns {number} */
export function fractionDone(progress) {
  if (!progress) return 0;
  return progress.expected > progress.read ? progress.read / progress.expected : progress.finishedSplits / progress.splits;
}

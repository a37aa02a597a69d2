import { brief, count, duration, h } from "./parts.js";
import { t } from "./texts.js";

const LEFT = 44, TOP = 8, BOTTOM = 20;

/** Draws the rules, and gives the scale. @param {number} width @param {number} height @param {number} largest */
function frame(width, height, largest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(largest, 2) / 2));
  const step = [1, 2, 3, 5, 10].map((n) => n * power).find((n) => 2 * n >= largest);
  const y = (value) => TOP + (height - TOP - BOTTOM) * (1 - value / (2 * step));
  const rules = [0, step, 2 * step].map((value) => [
    h("line.rule", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
    h("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, brief(value)),
  ]);
  return { y, draw: (...parts) => h("svg.chart", { viewBox: `0 0 ${width} ${height}`, height, role: "img" }, rules, ...parts) };
}

/** @param {{day: string, done: number, failed: number}[]} days @param {number} width @returns {Element} */
export function dayChart(days, width) {
  const height = 140, slot = (width - LEFT) / days.length, every = Math.ceil(48 / slot);
  const { y, draw } = frame(width, height, Math.max(...days.map((day) => day.done + day.failed)));
  return draw(days.map(({ day, done, failed }, i) => {
    const place = { x: LEFT + slot * (i + 0.2), width: slot * 0.6, rx: 2 };
    const failedHeight = failed && Math.max(y(0) - y(failed), 3);
    return h("g",
      h("title", t("dayTitle", day, count(done), count(failed))),
      h("rect.done", { ...place, y: y(done), height: y(0) - y(done) }),
      h("rect.failed", { ...place, y: y(done) - failedHeight, height: failedHeight }),
      (days.length - 1 - i) % every === 0 && h("text", { x: LEFT + slot * (i + 0.5), y: height - 4, "text-anchor": "middle" }, day.slice(5)));
  }));
}

/** @param {[number, number][]} samples Milliseconds, and the rows read by then; at least two. @param {number} width @returns {Element} */
export function throughputChart(samples, width) {
  const height = 170, rates = samples.slice(1).map(([ms, rows], i) => [ms, ((rows - samples[i][1]) * 1000) / Math.max(ms - samples[i][0], 1)]);
  rates.unshift([samples[0][0], rates[0][1]]);
  const start = rates[0][0], end = rates.at(-1)[0], x = (ms) => LEFT + ((width - LEFT) * (ms - start)) / (end - start);
  const { y, draw } = frame(width, height, Math.max(...rates.map(([, rate]) => rate)));
  const line = `M${rates.map(([ms, rate]) => `${x(ms).toFixed(1)},${y(rate).toFixed(1)}`).join("L")}`;
  return draw(
    h("path.area", { d: `${line}V${y(0)}H${LEFT}Z` }),
    h("path.curve", { d: line }),
    ["start", "middle", "end"].map((anchor, i) => {
      const ms = start + ((end - start) * i) / 2;
      return h("text", { x: x(ms), y: height - 4, "text-anchor": anchor }, duration(ms));
    }));
}

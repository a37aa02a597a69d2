// The front page. A view fills its root, and returns the function that refreshes it.
import { api, runButton, stopButton } from "./actions.js";
import { dayChart } from "./charts.js";
import { brief, count, counts, duration, figure, fill, fractionDone, h, jobLink, meter, pill, relative, size, table } from "./parts.js";
import { t } from "./texts.js";

const TROUBLE = new Set(["failed", "timeout", "rejects", "skipped"]);
const isTroubled = (job) => Boolean(job.problem) || TROUBLE.has(job.last?.status);
const gauge = (label, text, fraction) => h("div.gauge", h("div.bar.small", h("span.grow.muted", label), text), meter(fraction));

function resultCell({ last, problem }, now) {
  if (problem && (!last || last.finished)) return h("td", pill("broken"), h("div.small.bad.clip", { title: problem }, problem));
  if (!last) return h("td.muted", "—");
  const detail = last.status === "running" ? [h("span.small.muted", ` · ${t("rowsRead", count(counts(last).read))}`), meter(fractionDone(last.progress))] : last.message && h("div.small.muted.clip", { title: last.message }, last.message);
  return h("td", h("a", { href: `#/runs/${last.id}` }, pill(last.status), " ", h("span.small.muted", relative(last.finished ?? last.started ?? last.queued, now)), detail));
}

function cursorCell({ last, cursors }) {
  if (last?.progress?.lag >= 0) return h("td", t("behind", count(last.progress.lag)));
  const shown = cursors?.[0]?.cursor.newest ?? cursors?.[0]?.cursor.from;
  return h("td", shown ? h("code", shown) : h("span.muted", "—"), cursors?.length > 1 && h("div.small.muted", t("more", cursors.length - 1)));
}

function jobRow(job, now) {
  const { last } = job, after = job.after.length > 0 && t("afterJobs", job.after.join(", "));
  return h("tr",
    h("td.wrap", h("a.name", { href: jobLink(job.name) }, job.name),
      job.reader && h("div.small.muted", `${job.reader.replace(/reader$/, "")} → ${(job.writer ?? "").replace(/writer$/, "")}`)),
    resultCell(job, now),
    h("td", job.recent.toReversed().map((status) => h(`i.tick.status.${status}`, { title: t(status) }))),
    h("td.number", last?.started ? [count(counts(last).written), h("div.small.muted", duration((last.finished ?? now) - last.started))] : h("span.muted", "—")),
    h("td", job.next ? relative(job.next, now) : !after && h("span.muted", "—"),
      job.cron && h("div.muted", { title: job.timeZone }, h("code", job.cron)), after && h("div.small.muted.clip", after)),
    cursorCell(job),
    h("td.number", last && !last.finished ? stopButton(last) : runButton(job.name)));
}

/** @param {Element} root @returns {(status: object) => Promise<void>} */
export function jobsView(root) {
  const [totals, chart, machine, list] = [h("div.figures"), h("div"), h("div"), h("div", { id: "jobs" })];
  let jobs = [], before = { busyTicks: 0, allTicks: 0, time: 0 };
  const showJobs = () => {
    const shown = jobs.filter((job) => job.name.toLowerCase().includes(search.value.toLowerCase()) && (!troubled.checked || isTroubled(job)));
    shown.sort((a, b) => isTroubled(b) - isTroubled(a));
    fill(list, table(["job", "lastResult", "recent", "#written", "nextRun", "cursor", ""], shown.map((job) => jobRow(job, before.time)), "noJobs"));
  };
  const search = h("input", { type: "search", placeholder: t("search"), "aria-label": t("search"), oninput: showJobs });
  const troubled = h("input", { type: "checkbox", onchange: showJobs }), troubledCount = h("span");
  const card = (title, body) => h("section.card", h("div.bar", h("h2", t(title))), body);
  root.append(
    h("div.overview", card("today", totals), card("byDay", chart), card("machine", machine)),
    h("section.card", h("div.bar", h("h2.grow", t("jobs")), h("label.bar", troubled, troubledCount), search), list));

  return async (status) => {
    const [listed, { days }] = await Promise.all([api("jobs"), api(`days?offsetMinutes=${-new Date().getTimezoneOffset()}`)]);
    const today = days.at(-1), used = status.memory - status.freeMemory;
    const busy = (status.busyTicks - before.busyTicks) / Math.max(status.allTicks - before.allTicks, 1);
    [jobs, before] = [listed.jobs, status];
    fill(totals, figure(count(today.done), t("succeeded")), figure(count(today.failed), t("didNot"), today.failed > 0),
      figure(count(status.running), t("runningNow", status.queued)), figure(brief(today.written), t("rowsWritten")));
    fill(chart, dayChart(days, chart.clientWidth || 600));
    fill(machine, gauge(t("cpu"), `${Math.round(busy * 100)}%`, busy), gauge(t("memory"), `${size(used)} / ${size(status.memory)}`, used / status.memory),
      gauge(t("load", status.cores), status.load.map((n) => n.toFixed(2)).join("  "), status.load[0] / status.cores),
      status.xxlRegistered !== null && h(status.xxlRegistered ? "div.small.muted" : "div.small.bad", t(status.xxlRegistered ? "registered" : "unregistered")));
    fill(troubledCount, `${t("troubled")} (${jobs.filter(isTroubled).length})`);
    showJobs();
  };
}

// The list of runs, and one run.
import { api, runButton, stopButton } from "./actions.js";
import { throughputChart } from "./charts.js";
import { count, counts, duration, figure, fill, fractionDone, h, jobLink, meter, moment, pill, size, table } from "./parts.js";
import { t } from "./texts.js";

const PAGE = 50, LOG_TAIL_BYTES = 65536, MAX_LOG_LINES = 20000, MAX_REJECTS = 100;
const origin = (run) => t(run.cause) + (run.attempt > 1 ? `, ${t("attempt", run.attempt)}` : "");

/** @param {Element} root @param {URLSearchParams} query @returns {(status: object) => Promise<void>} */
export function runsView(root, query) {
  const job = query.get("job"), list = h("div", { id: "runs" });
  const link = (changes) => `#/runs?${new URLSearchParams(Object.entries({ ...Object.fromEntries(query), before: "", ...changes }).filter(([, value]) => value))}`;
  const failed = h("input", { type: "checkbox", onchange: () => (location.hash = link({ failed: failed.checked ? 1 : "" })) });
  failed.checked = query.has("failed");
  root.append(h("div.bar", h("h1.grow", job ?? t("runs")), h("label.bar", failed, t("onlyFailed")), job && runButton(job)), h("section.card", list));

  return async ({ time }) => {
    const { runs } = await api(`runs?limit=${PAGE}&${query}`);
    const rows = runs.map((run) => h("tr",
      h("td", h("a.name", { href: `#/runs/${run.id}` }, `#${run.id}`)),
      h("td.wrap", h("a", { href: jobLink(run.job) }, run.job)),
      h("td", h("a", { href: `#/runs/${run.id}` }, pill(run.status))),
      h("td.muted", origin(run)),
      h("td", moment(run.started ?? run.queued)),
      h("td.number", run.started ? duration((run.finished ?? time) - run.started) : ""),
      h("td.number", count(counts(run).written)),
      h(counts(run).rejected ? "td.number.bad" : "td.number.muted", count(counts(run).rejected)),
      h("td.muted.clip", { title: run.message ?? "" }, run.message)));
    fill(list, table(["run", "job", "result", "cause", "started", "#took", "#written", "#rejected", "message"], rows, "noRuns"),
      h("div.bar", query.has("before") && h("a.name", { href: link({}) }, `← ${t("newest")}`), h("span.grow"),
        runs.length === PAGE && h("a.name", { href: link({ before: runs.at(-1).id }) }, `${t("older")} →`)));
  };
}

/** JavaScript's own numbers would round a long id, so the values are shown as the line has them. @param {string} line */
function rejectRow(line) {
  const { position, column, reason } = JSON.parse(line), { source, key, ...ordinal } = position;
  const values = line.slice(line.lastIndexOf(',"values":[') + ',"values":'.length, -1);
  return h("tr", h("td.wrap", `${source} ${Object.entries(ordinal).flat().join(" ")}`), h("td", column), h("td.wrap", reason), h("td.wrap", h("code", values.slice(0, 2000))));
}

/** @param {number} id @returns {{card: Element, refresh: () => Promise<void>}} */
function logCard(id) {
  const box = h("pre.log", { id: "log", tabindex: 0 });
  let next = -LOG_TAIL_BYTES, restart = false;
  const whole = h("button.quiet", { hidden: "", onclick: () => (restart = whole.hidden = true) }, t("wholeLog"));
  const refresh = async () => {
    if (restart) box.replaceChildren();
    const piece = await api(`runs/${id}/log?offset=${restart ? 0 : next}`), following = box.scrollTop + box.clientHeight >= box.scrollHeight - 30;
    if (next < 0) whole.hidden = piece.offset === 0;
    [next, restart] = [piece.next, false];
    for (const line of piece.text.split("\n").slice(0, -1)) box.append(h(`div.${/^(error|warning): /.exec(line)?.[1] ?? ""}`, line || " "));
    while (box.childElementCount > MAX_LOG_LINES) box.firstChild.remove();
    if (following) box.scrollTop = box.scrollHeight;
  };
  return { card: h("section.card", h("div.bar", h("h2.grow", t("log")), whole), box), refresh };
}

/** @param {Element} root @param {number} id @returns {(status: object) => Promise<void>} */
export function runView(root, id) {
  const [head, summary, plot] = [h("div.bar"), h("section.card", { id: "summary" }), h("div")];
  const [notice, rejects] = [h("p.notice", { hidden: "" }), h("section.card", { id: "rejects", hidden: "" })];
  const plotCard = h("section.card", { hidden: "" }, h("div.bar", h("h2", t("throughput"))), plot), log = logCard(id);
  let rejectsShown = 0;
  root.append(head, notice, summary, plotCard, rejects, log.card);

  return async ({ time }) => {
    const run = await api(`runs/${id}`), now = counts(run), took = run.started ? (run.finished ?? time) - run.started : 0;
    fill(head, h("h1", h("a", { href: jobLink(run.job) }, run.job)), pill(run.status),
      h("span.muted.grow", `${t("runNumber", id)} · ${origin(run)} · ${moment(run.started ?? run.queued)}`), run.finished ? runButton(run.job) : stopButton(run));
    notice.hidden = !run.message;
    fill(notice, run.message);
    const variables = Object.entries(run.variables).map(([name, value]) => `${name}=${value}`).join("   ");
    fill(summary, h("div.figures", figure(count(now.read), t("read")), figure(count(now.written), t("written")), figure(count(now.rejected), t("rejected"), now.rejected > 0),
      figure(size(now.bytes), t("data")), figure(count((now.read * 1000) / Math.max(took, 1)), t("rate")), figure(duration(took), t("took"))),
      now.lag >= 0 && h("p", t("behind", count(now.lag))), run.status === "running" && meter(fractionDone(run.progress)), variables && h("p.muted.wrap", h("code", variables)));
    plotCard.hidden = run.samples.length < 2;
    if (!plotCard.hidden) fill(plot, throughputChart(run.samples, plot.clientWidth));
    if (now.rejected !== rejectsShown) {
      const lines = (await api(`runs/${id}/rejects`)).text.split("\n").slice(0, -1).slice(0, MAX_REJECTS);
      rejectsShown = now.rejected;
      rejects.hidden = false;
      fill(rejects, h("div.bar", h("h2", t("rejectedRows")), lines.length < now.rejected && h("span.muted", t("firstOf", lines.length, count(now.rejected)))),
        table(["place", "column", "reason", "values"], lines.map(rejectRow), "—"));
    }
    await log.refresh();
  };
}

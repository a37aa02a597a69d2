// Calls to the API, and the dialogs that lead to them.
import { h } from "./parts.js";
import { t } from "./texts.js";

const dialog = document.getElementById("dialog");

/** The service answered, and said no. */
export class Refusal extends Error {}

/** @param {string} title @param {string} verb @param {() => Promise<void>} submit @param {...*} fields */
function ask(title, verb, submit, ...fields) {
  const problem = h("p.notice", { hidden: "" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await submit();
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
    }
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, t("cancel"));
  dialog.replaceChildren(h("form", { onsubmit }, h("h1", title), ...fields, problem, h("div.bar", h("span.grow"), cancel, h("button.main", verb))));
  dialog.showModal();
}

function askForToken() {
  const token = h("input", { type: "password", "aria-label": t("tokenNeeded"), autocomplete: "current-password" });
  ask(t("tokenNeeded"), t("signIn"), async () => {
    localStorage.setItem("token", token.value.trim());
    await api("status");
  }, token);
}

/** @param {string} path @param {object} [body] With one, it is a POST. @returns {Promise<object>} */
export async function api(path, body) {
  const token = localStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const reply = await response.json();
  if (response.status === 401 && !dialog.open) askForToken();
  if (!response.ok) throw new Refusal(reply.error);
  return reply;
}

/** @param {string} name @param {boolean} [secret] @returns {Element} */
function variableRow(name, secret) {
  return h("div.variable",
    h("input", { value: name, placeholder: t("name"), "aria-label": t("name") }),
    h("input", { type: secret ? "password" : "text", placeholder: t("value"), "aria-label": t("value") }));
}

/** @param {string} job @returns {Element} */
export function runButton(job) {
  const onclick = async () => {
    const { variables: names = [], secretVariables = [] } = (await api("jobs")).jobs.find(({ name }) => name === job) ?? {};
    const rows = h("div.variables", names.map((name) => variableRow(name, secretVariables.includes(name))));
    const [dryRun, resume] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
    ask(t("runJob", job), t("run"), async () => {
      const pairs = [...rows.children].map((row) => [...row.children].map((input) => input.value));
      const variables = Object.fromEntries(pairs.filter(([name, value]) => name && value));
      location.hash = `#/runs/${(await api("runs", { job, variables, dryRun: dryRun.checked, resume: resume.checked })).id}`;
    },
    rows,
    h("div", h("button", { type: "button", onclick: () => rows.append(variableRow("")) }, t("addVariable"))),
    h("label.bar", dryRun, t("dryRun")),
    h("label.bar", resume, t("resume")));
  };
  return h("button.start", { onclick, "data-job": job }, t("runNow"));
}

/** @param {{id: number, job: string}} run @returns {Element} */
export function stopButton(run) {
  const onclick = () => ask(`${t("stop")} ${run.job}?`, t("stop"), () => api(`runs/${run.id}/stop`, {}));
  return h("button.stop", { onclick, "data-run": run.id }, t("stop"));
}

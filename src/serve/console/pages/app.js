// Chooses the view from the address, and keeps it fresh.
import { api, Refusal } from "./actions.js";
import { jobsView } from "./jobs.js";
import { fill, h } from "./parts.js";
import { runsView, runView } from "./runs.js";
import { chinese, locale, t } from "./texts.js";

const REFRESH_MS = 1500;
const [view, nav, host, offline, language] = ["view", "nav", "host", "offline", "language"].map((id) => document.getElementById(id));
let current;

/** @param {(status: object) => Promise<void>} refresh Ends once it is no longer the current view's. */
async function keepFresh(refresh) {
  for (let first = true; current === refresh; first = false) {
    try {
      if (first || !document.hidden) {
        const status = await api("status");
        fill(host, `${status.host} · ${status.version}`);
        await refresh(status);
      }
      offline.hidden = true;
    } catch (error) {
      offline.textContent = error instanceof Refusal ? error.message : t("offline");
      offline.hidden = current !== refresh;
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

// The link that the service prints carries the token, which must not stay in the address bar.
function signInByLink() {
  const token = location.hash.match(/^#token=(\w+)$/)?.[1];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
  document.getElementById("dialog").close();
}

function route() {
  signInByLink();
  const [path, query] = location.hash.split("?"), [, section, id] = path.split("/"), onRuns = section === "runs";
  fill(nav, h(onRuns ? "a" : "a.current", { href: "#/" }, t("jobs")), h(onRuns ? "a.current" : "a", { href: "#/runs" }, t("runs")));
  view.replaceChildren();
  current = !onRuns ? jobsView(view) : id ? runView(view, Number(id)) : runsView(view, new URLSearchParams(query));
  keepFresh(current);
}

document.documentElement.lang = locale;
language.textContent = t("otherLanguage");
language.onclick = () => {
  localStorage.setItem("language", chinese ? "en" : "zh");
  location.reload();
};
addEventListener("hashchange", route);
route();

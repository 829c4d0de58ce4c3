// Polls status.json and shows it.

import { fill, fillList } from "./dom.js";
import { brief, count, duration, secondsBetween } from "./format.js";
import { Plot } from "./plot.js";
import { showRules } from "./rules.js";

const pollMilliseconds = 1000;
const timeoutMilliseconds = 4000;
const serverKinds = { mysql: "MySQL", replica: "Replica", redis: "Redis" };

const lagPlot = new Plot("lag-plot", duration, 1);
const ratePlot = new Plot("rate-plot", brief, 10);
let previous = null;

async function poll() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(timeoutMilliseconds) });
    show(await response.json());
  } catch {
    const since = previous ? ` What follows is from ${new Date(previous.time).toLocaleTimeString()}.` : "";
    showVerdict("unreachable", `This page cannot reach unstale, which may have stopped.${since}`);
  }
  setTimeout(poll, pollMilliseconds);
}

function show(status) {
  const ago = (time) => duration(secondsBetween(time, status.time));
  showVerdict(status.verdict, status.reason);
  fill(document, {
    "#name": status.name,
    "#copy": `${status.copy} · version ${status.version} · up ${ago(status.started)}`,
    "#position": status.position || "none",
  });
  showLinks(status.links ?? []);
  showLag(status, ago);
  showRate(status);
  showRules(status);
  showSweeps(status, ago);
  showErrors(status.recent_errors ?? [], ago);
  previous = status;
}

function showVerdict(verdict, reason) {
  const word = verdict[0].toUpperCase() + verdict.slice(1);
  document.body.dataset.verdict = verdict;
  fill(document, { title: `${word} · unstale`, "#verdict": word, "#reason": reason });
}

function showLinks(links) {
  fillList("links", links, (item, link) => {
    item.classList.toggle("down", !link.up);
    fill(item, { ".kind": serverKinds[link.kind], ".name": link.name, ".state": link.up ? "up" : "down" });
  });
}

function showLag(status, ago) {
  if (!status.active) {
    fill(document, { "#lag": "–", "#lag-detail": "only the active copy has one" });
    return;
  }
  const heard = status.last_heard ? ` · MySQL heard ${ago(status.last_heard)} ago` : "";
  fill(document, {
    "#lag": duration(status.lag_seconds),
    "#lag-detail": `${duration(status.unacknowledged_seconds)} with repeats${heard}`,
  });
  lagPlot.add(status.lag_seconds);
}

function showRate(status) {
  // Counts start again with the process.
  const elapsed = previous?.started === status.started ? secondsBetween(previous.time, status.time) : 0;
  if (elapsed <= 0) return;
  const total = (of, field) => (of.rules ?? []).reduce((sum, rule) => sum + rule[field], 0);
  const rate = (field) => Math.max(0, total(status, field) - total(previous, field)) / elapsed;
  const batches = status.latency.count - previous.latency.count;
  const latency = batches > 0 ? ` · ${duration((status.latency.sum - previous.latency.sum) / batches)} from commit to delete` : "";
  fill(document, { "#rate": brief(rate("keys")), "#rate-detail": `${brief(rate("removed"))} removed${latency}` });
  ratePlot.add(rate("keys"));
}

function showSweeps(status, ago) {
  fillList("sweeps", status.sweeps ?? [], (item, sweep) => {
    const rules = sweep.rules ?? [];
    const others = rules.length > 3 ? ` and ${rules.length - 3} more` : "";
    item.querySelector("progress").value = sweep.scanned / Math.max(sweep.total, 1);
    fill(item, {
      ".target": sweep.target,
      ".rules": rules.slice(0, 3).join(", ") + others,
      ".detail": `${count(sweep.scanned)} of ${count(sweep.total)} keys scanned in ${ago(sweep.started)}, ${count(sweep.matched)} matched`,
    });
  });
  const causes = Object.entries(status.sweeps_by_cause ?? {}).filter(([, times]) => times > 0);
  const waiting = status.sweeps_waiting > 0 ? `${count(status.sweeps_waiting)} waiting. ` : "";
  const history = causes.map(([cause, times]) => `${cause} ×${count(times)}`).join(", ");
  fill(document, { "#sweep-history": waiting + (history && `Since the start: ${history}.`) });
}

function showErrors(errors, ago) {
  fillList("errors", errors, (item, error) => {
    const times = error.count > 1 ? ` · ${count(error.count)} times` : "";
    fill(item, { ".part": error.part, ".when": `${ago(error.time)} ago${times}`, ".message": error.message });
  });
}

poll();

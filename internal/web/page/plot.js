// A line over the last two minutes.

import { byId, fill } from "./dom.js";
import { duration } from "./format.js";

const spanSeconds = 120;

// A longer pause between samples is drawn as a gap, since nothing is known of it.
const gapSeconds = 5;

export class Plot {
  #points = [];

  // smallestTop keeps noise from filling the plot.
  constructor(id, format, smallestTop) {
    this.root = byId(id);
    this.format = format;
    this.smallestTop = smallestTop;
    this.root.append(byId("plot-template").content.cloneNode(true));
  }

  add(value) {
    const now = performance.now() / 1000;
    this.#points = [...this.#points.filter((point) => now - point.time <= spanSeconds), { time: now, value }];
    this.#draw(now);
  }

  #draw(now) {
    const top = roundUp(Math.max(this.smallestTop, ...this.#points.map((point) => point.value)));
    const x = (point) => 100 - (100 * (now - point.time)) / spanSeconds;
    const y = (point) => 100 - (100 * point.value) / top;
    let line = "";
    let area = "";
    for (const run of unbrokenRuns(this.#points)) {
      const corners = run.map((point) => `${x(point)} ${y(point)}`).join("L");
      line += `M${corners}h0`;
      area += `M${x(run[0])} 100L${corners}V100Z`;
    }
    this.root.querySelector(".line").setAttribute("d", line);
    this.root.querySelector(".area").setAttribute("d", area);
    fill(this.root, { ".top": this.format(top), ".start": `${duration(spanSeconds)} ago` });
  }
}

function unbrokenRuns(points) {
  const runs = [];
  points.forEach((point, i) => {
    if (i === 0 || point.time - points[i - 1].time > gapSeconds) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs;
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

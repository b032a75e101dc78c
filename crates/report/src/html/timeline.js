"use strict";
// Hosts against time, on a canvas: a large run has too many bars for elements.

const ENDINGS = ["ok", "changed", "skipped", "failed", "excused", "unfinished", "unknown"];

function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60000) return `${+(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const [large, small, units] =
    seconds < 3600 ? [seconds / 60, seconds % 60, "ms"] : [seconds / 3600, (seconds % 3600) / 60, "hm"];
  return Math.floor(large) + units[0] + (small >= 1 ? Math.floor(small) + units[1] : "");
}

class Timeline {
  static AXIS = 20;
  static LABELLED = 15;
  // The hosts that have no label share about this height.
  static CROWD = 250;

  constructor(canvas, end) {
    this.canvas = canvas;
    this.end = Math.max(end, 1);
  }

  // A host gets a row with its name if `isNamed` says so, or if there is room for all.
  draw(hosts, isNamed, isLit) {
    const { AXIS, LABELLED, CROWD } = Timeline;
    const named = new Set(hosts.length <= 40 ? hosts : hosts.filter(isNamed));
    const share = Math.min(6, CROWD / Math.max(1, hosts.length - named.size));
    const thin = share > 1 ? Math.floor(share) : share;
    let height = AXIS;
    this.rows = hosts.map((host) => {
      const row = { host, top: height, height: named.has(host) ? LABELLED : thin };
      height += row.height;
      return row;
    });

    const width = this.canvas.clientWidth;
    const scale = window.devicePixelRatio;
    this.canvas.style.height = `${Math.ceil(height)}px`;
    [this.canvas.width, this.canvas.height] = [width * scale, Math.ceil(height) * scale];
    const pen = this.canvas.getContext("2d");
    const style = getComputedStyle(document.body);
    const color = (name) => style.getPropertyValue(`--${name}`);
    pen.scale(scale, scale);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    const widest = Math.max(56, ...[...named].map((host) => pen.measureText(host.name).width));
    this.left = Math.min(widest, width / 4) + 10;
    this.pace = (width - this.left) / this.end;

    this.drawAxis(pen, color, width, height);
    const fills = ENDINGS.map(color);
    for (const row of this.rows) this.drawBars(pen, row, fills, isLit);
    pen.globalAlpha = 1;
    pen.textAlign = "right";
    for (const { host, top } of this.rows.filter((row) => named.has(row.host))) {
      pen.fillStyle = color(host.hasFailed ? "bad" : "text");
      pen.fillText(host.name, this.left - 8, top + LABELLED / 2, this.left - 10);
    }
    const crowd = this.rows.filter((row) => !named.has(row.host));
    if (crowd.length > 0 && crowd[0] === this.rows[named.size]) {
      pen.fillStyle = color("dim");
      pen.fillText(`${crowd.length} more`, this.left - 8, (crowd[0].top + height) / 2, this.left - 10);
    }
  }

  drawAxis(pen, color, width, height) {
    const steps = [0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
    const step = steps.map((seconds) => seconds * 1000).find((ms) => ms * this.pace >= 70) ?? this.end / 4;
    for (let time = 0; time <= this.end; time += step) {
      const x = Math.round(this.left + time * this.pace);
      pen.fillStyle = color("rule");
      pen.fillRect(x, 4, 1, height);
      pen.fillStyle = color("dim");
      if (x < width - 40) pen.fillText(time ? duration(time) : "0", x + 4, 9);
    }
  }

  drawBars(pen, { host, top, height }, fills, isLit) {
    const gap = height > 8 ? 2 : height > 3 ? 1 : 0;
    for (const bar of host.bars) {
      const ending = ENDINGS[bar.ending];
      const isBad = ending === "failed" || ending === "unfinished";
      const length = bar.length * this.pace;
      pen.globalAlpha = isLit(bar) ? 1 : 0.15;
      pen.fillStyle = fills[bar.ending];
      // A pixel is left between tasks, and a failure stays visible however short it was.
      const shown = Math.max(length > 4 ? length - 1 : length, isBad ? 5 : 0.6);
      const x = Math.min(this.left + bar.start * this.pace, this.canvas.clientWidth - shown);
      pen.fillRect(x, Math.floor(top), shown, Math.max(height - gap, isBad ? 2 : 1));
      if (height > 8 && pen.measureText(bar.task.name).width + 8 < shown) {
        pen.fillStyle = isBad ? "#fff" : "#1f2328";
        pen.fillText(bar.task.name, x + 4, top + height / 2);
      }
    }
  }

  // The host and the bar under the pointer.
  at({ offsetX, offsetY }) {
    const host = this.rows.find((row) => offsetY >= row.top && offsetY < row.top + row.height)?.host;
    const [time, slack] = [(offsetX - this.left) / this.pace, 3 / this.pace];
    const within = (margin) => (bar) => time >= bar.start - margin && time <= bar.start + bar.length + margin;
    return { host, bar: host?.bars.find(within(0)) ?? host?.bars.find(within(slack)) };
  }
}

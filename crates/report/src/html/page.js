// The run's text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const hosts = data.hosts.map((name) => ({ name, bars: [], delay: 0 }));
const tasks = data.tasks.map((task) => ({ ...task, bars: [] }));
const timeline = new Timeline(byId("timeline"), data.end);
const AT_ONCE = 50;

for (let at = 0; at < data.bars.length; at += 5) {
  const [host, task, start, length, ending] = data.bars.slice(at, at + 5);
  const bar = { host: hosts[host], task: tasks[task], start, length, ending };
  bar.host.bars.push(bar);
  bar.host.hasFailed ||= ENDINGS[ending] === "failed";
  bar.host.hasChanged ||= ENDINGS[ending] === "changed";
  bar.task.bars.push(bar);
}
for (const task of tasks) {
  const ran = task.bars.filter((bar) => ENDINGS[bar.ending] !== "skipped").sort((a, b) => a.length - b.length);
  [task.median, task.slowest] = [ran[(ran.length - 1) >> 1]?.length, ran.at(-1)];
  // Squared, so that one long hold-up counts for more than being a little late everywhere.
  ran.forEach((bar) => (bar.host.delay += Math.max(0, bar.length - task.median) ** 2));
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  children.forEach((child) => made.append(child));
  return made;
}

const counted = (count, what) => `${count} ${what}${count === 1 ? "" : "s"}`;
const isExcused = (fate) => fate === "ignored" || fate === "rescued";
const names = (indexes) => indexes.map((index) => hosts[index].name);

function block(lines) {
  const pre = element("pre");
  lines.forEach(([tone, text]) => pre.append(element("span", tone, text)));
  return pre;
}

function hostList(all) {
  if (all.length <= 8) return element("p", "", all.join(", "));
  const summary = element("summary", "", `${all.length} hosts: ${all.slice(0, 5).join(", ")}, …`);
  return element("details", "", summary, all.join(", "));
}

const heading = (task, ...more) =>
  element("div", "", element("b", "", task.name), " ", element("span", "dim", task.place), ...more);

// Adds the first few, and a button for the next.
function fill(parent, items, make, from = 0) {
  items.slice(from, from + AT_ONCE).forEach((item, index) => parent.append(make(item, from + index)));
  const left = items.length - from - AT_ONCE;
  if (left <= 0) return;
  const more = element("button", "", `${left} more`);
  more.addEventListener("click", () => {
    more.remove();
    fill(parent, items, make, from + AT_ONCE);
  });
  parent.append(more);
}

function section(id, title, items, make) {
  byId(id).replaceChildren(...(items.length ? [element("h2", "", title)] : []));
  fill(byId(id), items, make);
}

// A host's whole name finds that host alone. Anything else is looked for in names and text.
function search(typed) {
  const wanted = typed.trim().toLowerCase();
  const only = hosts.find((host) => host.name.toLowerCase() === wanted);
  const has = (text) => !only && text.toLowerCase().includes(wanted);
  return {
    isEmpty: !wanted,
    host: (host) => host === only || has(host.name),
    task: (task) => has(task.name),
    text: has,
    lines: (lines) => lines.some(([, text]) => has(text)),
  };
}

function failureCard({ task, fate, cause, hosts: failed }) {
  const verdict = element("span", isExcused(fate) ? "aside" : "bad", ` ${fate} on ${counted(failed.length, "host")}`);
  const card = element("div", `card ${fate}`, heading(tasks[task], verdict), element("p", "", cause));
  fill(card, failed, ({ host, lines }, index) => {
    const details = element("details", "", element("summary", "", hosts[host].name), block(lines));
    details.open = index === 0 && !isExcused(fate);
    return details;
  });
  return card;
}

const groupCard = (group) =>
  element("div", "card", heading(tasks[group.task]), hostList(names(group.hosts)), block(group.lines));

function showTasks(found) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const table = element("table", "", row("th", ["Task", "ok", "changed", ...(data.plan ? ["unknown"] : []), "skipped", "failed", "median", "longest", "on"]));
  for (const task of tasks) {
    const bars = found.task(task) ? task.bars : task.bars.filter((bar) => found.host(bar.host));
    if (bars.length === 0) continue;
    const count = (...endings) => bars.filter((bar) => endings.includes(ENDINGS[bar.ending])).length || "";
    const longest = bars.reduce((a, b) => (b.length > a.length ? b : a));
    const play = data.plays.length > 1 ? element("span", "dim", `${data.plays[task.play]}: `) : "";
    const name = element("span", "", play, task.name, element("span", "dim", task.handler ? " (handler)" : ""));
    const times = task.slowest ? [duration(task.median), duration(longest.length), longest.host.name] : ["", "", ""];
    const unknown = data.plan ? [count("unknown")] : [];
    table.append(row("td", [name, count("ok", "excused"), count("changed"), ...unknown, count("skipped"), count("failed"), ...times]));
  }
  byId("tasks").replaceChildren(...(table.rows.length > 1 ? [element("h2", "", "Tasks"), table] : []));
}

function show() {
  const found = search(byId("search").value);
  const narrowed = (groups) =>
    groups
      .map((group) => {
        const isFound = found.task(tasks[group.task]) || found.lines(group.lines);
        return isFound ? group : { ...group, hosts: group.hosts.filter((index) => found.host(hosts[index])) };
      })
      .filter((group) => group.hosts.length > 0);
  const failures = data.failures
    .map((failure) => {
      const isFound = found.task(tasks[failure.task]) || found.text(failure.cause);
      const those = failure.hosts.filter(({ host, lines }) => isFound || found.host(hosts[host]) || found.lines(lines));
      return { ...failure, hosts: those };
    })
    .filter((failure) => failure.hosts.length > 0)
    .sort((a, b) => isExcused(a.fate) - isExcused(b.fate) || b.hosts.length - a.hosts.length);
  const [changes, output] = [narrowed(data.changes), narrowed(data.output)];
  const planned = (data.plan?.sections ?? []).map(({ title, groups }, index) => {
    const shown = narrowed(groups);
    section(`plan-${index}`, title, shown, groupCard);
    return shown;
  });
  section("failures", data.plan ? "Would fail" : "Failures", failures, failureCard);
  section("changes", data.run.check_mode ? "Would change" : "Changes", changes, groupCard);
  section("output", "Output", output, groupCard);
  showTasks(found);

  const mentioned = new Map(tasks.map((task) => [task, new Set()]));
  for (const { task, hosts: those } of found.isEmpty ? [] : [...failures, ...changes, ...planned.flat(), ...output]) {
    those.forEach((entry) => mentioned.get(tasks[task]).add(hosts[entry.host ?? entry]));
  }
  const [foundHosts, foundTasks] = [new Set(hosts.filter(found.host)), new Set(tasks.filter(found.task))];
  const isLit = (bar) => foundHosts.has(bar.host) || foundTasks.has(bar.task) || mentioned.get(bar.task).has(bar.host);
  showTimeline(hosts.filter((host) => host.bars.some(isLit)), isLit, found.isEmpty);
}

function showTimeline(shown, isLit, isWhole) {
  const slowest = [...shown].sort((a, b) => b.delay - a.delay);
  const named = new Set([...slowest.slice(0, 5), ...slowest.filter((host) => host.hasFailed).slice(0, 10)]);
  const namedFirst = [...named, ...slowest.filter((host) => !named.has(host))];
  timeline.draw(byId("order").value === "slowest" ? namedFirst : shown, (host) => named.has(host), isLit);

  const delay = (task) => task.slowest.length - task.median;
  const held = tasks.filter((task) => task.slowest && task.slowest.length > 2 * task.median && delay(task) >= 1000);
  const worst = held.sort((a, b) => delay(b) - delay(a))[0];
  const verdict = worst && [
    element("b", "", worst.slowest.host.name),
    ` took ${duration(worst.slowest.length)} in “${worst.name}”, where the median host took ${duration(worst.median)}.`,
  ];
  byId("straggler").replaceChildren(...(shown.length || isWhole ? (isWhole && verdict) || [] : ["Nothing matches."]));
}

function showHeader() {
  const { command, subject, id, time, folder, check_mode: isCheck } = data.run;
  byId("title").textContent = `fleetplay ${command} ${subject}${isCheck && command !== "plan" ? " --check" : ""}`;
  document.title = `${data.state}: ${command} ${subject}`;
  byId("state").className = byId("state").textContent = data.state;
  byId("facts").textContent = [id, new Date(time).toLocaleString(), duration(data.end), folder].join(" · ");
  const those = (field) => hosts.filter((host) => host[field]).length;
  for (const [count, what, tone] of [
    [hosts.length, hosts.length === 1 ? "host" : "hosts", ""],
    [those("hasChanged"), isCheck ? "would change" : "changed", "warn"],
    [those("hasFailed"), "failed", "bad"],
  ]) {
    byId("counts").append(element("span", count ? tone : "dim", element("b", "", count), ` ${what}`));
  }
  ENDINGS.forEach((ending, index) => {
    if (!tasks.some((task) => task.bars.some((bar) => bar.ending === index))) return;
    const swatch = element("i");
    swatch.style.background = `var(--${ending})`;
    byId("legend").append(element("span", "", swatch, ending === "excused" ? "ignored or rescued" : ending));
  });
  if (data.plan) {
    const { summary, incomplete, sections } = data.plan;
    byId("notes").append(element("p", "", element("b", "", summary)));
    if (incomplete) byId("notes").append(element("p", "bad", `This plan is incomplete: ${incomplete}.`));
    byId("plan").append(byId("failures"), ...sections.map((_, at) => Object.assign(element("div"), { id: `plan-${at}` })));
  }
  const damage = data.damaged ? [["bad", `${counted(data.damaged, "line")} of the record could not be read.`]] : [];
  fill(byId("notes"), [...damage, ...data.notes], ([tone, text]) => element("p", tone, text));
}

// The search is kept in the address, so that a link can point at a host.
function searchFor(text) {
  byId("search").value = text;
  history.replaceState(null, "", text ? `#${encodeURIComponent(text)}` : location.pathname);
  show();
}

function searchInAddress() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

byId("timeline").addEventListener("mousemove", (event) => {
  const { host, bar } = timeline.at(event);
  const tip = byId("tip");
  tip.hidden = !host;
  const doing = bar ? `\n${bar.task.name}\n${ENDINGS[bar.ending]} after ${duration(bar.length)}` : "";
  tip.textContent = `${host?.name}${doing}`;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 14}px`;
});
byId("timeline").addEventListener("mouseleave", () => (byId("tip").hidden = true));
byId("timeline").addEventListener("click", (event) => {
  const name = timeline.at(event).host?.name ?? "";
  searchFor(byId("search").value === name ? "" : name);
});
byId("search").addEventListener("input", (event) => searchFor(event.target.value));
byId("order").addEventListener("change", show);
addEventListener("resize", show);
addEventListener("hashchange", () => searchFor(searchInAddress()));
showHeader();
byId("search").value = searchInAddress();
show();

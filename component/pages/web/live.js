// The daemon's page. It asks once a second while it is visible, and keeps the history itself.

const POLL_MS = 1000;
const PATIENCE_MS = 5000;
const HISTORY_SECONDS = 300;
/** The tiles average over this. */
const WINDOW_SECONDS = 10;

/** Prometheus's text, as a map from a name to [{labels, value}]. */
function parseMetrics(text) {
  const metrics = new Map();
  for (const line of text.split("\n")) {
    const [, name, list = "", value] = /^(?:tpctrack_)?(\w+)(?:\{(.*)\})? (\S+)$/s.exec(line) ?? [];
    if (!name) continue;
    const labels = Object.fromEntries(
      [...list.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key, quoted]) => [
        key,
        quoted.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter)),
      ]),
    );
    if (!metrics.has(name)) metrics.set(name, []);
    metrics.get(name).push({labels, value: Number(value)});
  }
  return metrics;
}

class Sample {
  constructor(text) {
    this.time = performance.now() / 1000;
    this.metrics = parseMetrics(text);
  }

  all(name) {
    return this.metrics.get(name) ?? [];
  }
  /** The sum of the series that have these labels. */
  get(name, wanted = {}) {
    const fits = ({labels}) => Object.entries(wanted).every(([key, value]) => labels[key] === value);
    return sum(
      this.all(name)
        .filter(fits)
        .map(({value}) => value),
    );
  }
}

/** What happened between two samples. */
class Interval {
  constructor(before, after) {
    Object.assign(this, {before, after});
  }

  increase(name, labels) {
    return this.after.get(name, labels) - this.before.get(name, labels);
  }
  rate(name) {
    return this.increase(name) / (this.after.time - this.before.time);
  }
  meanMs(name, labels) {
    return (1000 * this.increase(`${name}_sum`, labels)) / this.increase(`${name}_count`, labels);
  }
  /** The edge of the first bucket that holds this share of the observations, or "over" that of the last but one. */
  bound(name, share) {
    const needed = share * this.increase(`${name}_count`);
    if (!(needed > 0)) return "–";
    const buckets = this.after.all(`${name}_bucket`).filter(({labels}) => Number.isFinite(Number(labels.le)));
    const bucket = buckets.find(({labels}) => this.increase(`${name}_bucket`, labels) >= needed);
    return (bucket ? "" : "over ") + duration(Number((bucket ?? buckets.at(-1)).labels.le));
  }
}

/** It sees no event, so it has only counts of them. */
const SCHEDULER = "dispatch --direct";

const withUnit = (value, unit) => (Number.isFinite(value) ? brief(value) + unit : "–");

function duration(seconds) {
  const [size, unit] = [
    [3600, " h", 7200],
    [60, " min", 120],
    [1, " s", 1],
  ].find(([, , from]) => seconds >= from) ?? [1e-3, " ms"];
  return withUnit(seconds / size, unit);
}

/** The order of a scrape's series changes from one to the next. */
const sortedBy = (series, nameOf) =>
  [...series].sort((a, b) => nameOf(a.labels).localeCompare(nameOf(b.labels), "en", {numeric: true}));
const mebibytes = (bytes) => fixed(bytes / 2 ** 20, 1, " MiB");
const marked = (text, mood) => html("span", {class: mood}, text);
const card = (title, ...children) => html("div", {class: "card"}, html("h3", {}, title), children);

/** Runs of one number are told apart by their streams, as `ctl status` and the log name them. */
function runTile({runs, lastRun, lastRunAbandoned}) {
  const hasTwin = (one) => runs.some((other) => other !== one && other.run === one.run);
  const names = runs.map((one) => (hasTwin(one) ? `${one.run} (stream ${one.stream.slice(0, 6)}…)` : one.run));
  if (runs.length > 0 || lastRun === null) return tile("run", names.join(", ") || "none yet");
  return lastRunAbandoned ? tile("last run, abandoned", lastRun, "warn") : tile("last run, ended", lastRun);
}

function liveNotices({notReady, holdups}) {
  return [
    notReady && notice("warn", `Not ready: ${notReady}`),
    holdups.map(({text, seconds}) => notice("bad", `Held up for ${duration(Math.round(seconds))}: ${text}`)),
  ];
}

function liveTiles(status, now, recent) {
  const state = now.all("state").find(({value}) => value === 1)?.labels.state ?? "stopping";
  const held = Math.min(1, recent.rate("back_pressure_seconds_total"));
  const first = [tile("state", state, status.notReady || status.holdups.length > 0 ? "warn" : "good"), runTile(status)];
  if (status.command === SCHEDULER) {
    return [
      ...first,
      tile("events", whole(now.get("acknowledged_events_total"))),
      tile("events a second", brief(recent.rate("acknowledged_events_total"))),
      tile("workers ready", whole(now.get("worker_state", {state: "ready"}))),
    ];
  }
  return [
    ...first,
    tile("events", whole(now.get("events_total"))),
    tile("events a second", brief(recent.rate("events_total"))),
    tile("clusters a second", brief(recent.rate("clusters_total"))),
    tile("mean latency", duration(recent.meanMs("event_latency_seconds") / 1000)),
    tile("input held back", fixed(100 * held, 0, "%"), held > 0.5 && "warn"),
  ];
}

function liveCharts(samples) {
  const now = samples.at(-1);
  const span = clamp(now.time - samples[0].time, 60, HISTORY_SECONDS);
  const x = {label: "seconds ago", from: -span, to: 0, text: (seconds) => brief(-seconds)};
  const series = (name, valueOf) => ({
    name,
    points: samples.slice(1).map((sample, i) => [sample.time - now.time, valueOf(new Interval(samples[i], sample))]),
  });
  const plot = (title, label, ...lines) => lineChart({title, x, y: {label}, height: 170}, lines);
  return [
    plot(
      "Rate",
      "events a second",
      series("tracked", (step) => step.rate("events_total")),
      series("acknowledged", (step) => step.rate("acknowledged_events_total")),
    ),
    plot(
      "Latency",
      "ms, mean",
      series("first message to result", (step) => step.meanMs("event_latency_seconds")),
      series("in the tracker", (step) => step.meanMs("tracking_seconds")),
    ),
    plot(
      "Queues",
      "MiB",
      ...["building", "tracking", "output"].map((queue) =>
        series(queue, ({after}) => after.get("queued_bytes", {queue}) / 2 ** 20),
      ),
    ),
  ];
}

function liveTables(now, recent) {
  const queued = now.get("queued_bytes") - now.get("queued_bytes", {queue: "building"});
  const count = (value) => marked(whole(value), value > 0 && "warn");
  const faultCount = (value) => marked(counted(value, "fault"), value > 0 && "warn");
  const faults = (name, label, prefix) =>
    sortedBy(now.all(name), (labels) => labels[label])
      .filter(({value}) => value > 0)
      .map(({labels, value}) => [`${prefix}: ${labels[label].replaceAll("_", " ")}`, count(value)]);
  const workers = sortedBy(now.all("worker_state"), ({worker}) => worker)
    .filter(({value}) => value === 1)
    .map(({labels: {worker, state}}) => [
      `worker ${worker}`,
      [
        marked(state, state === "ready" ? "good" : "warn"),
        `, ${whole(now.get("worker_pending_events", {worker}))} pending, `,
        faultCount(now.get("worker_faults_total", {worker})),
      ],
    ]);
  const consumer = ({labels, value}) => {
    if (!value) return marked("no consumer", "warn");
    if (now.get("output_silent", labels)) return marked("silent", "warn");
    const isBehind = now.get("holdup_seconds", {kind: "output", name: labels.output}) > 0;
    return isBehind ? marked("behind", "warn") : marked("connected", "good");
  };
  const ofFarm = [
    ["workers lost", "worker_losses_total"],
    ["events reassigned", "reassigned_events_total"],
    ["events set aside", "set_aside_events_total"],
  ].filter(([, name]) => now.all(name).length > 0);
  return [
    card(
      "Flow",
      table([
        ["input", withUnit(recent.rate("received_bytes_total") / 2 ** 20, " MiB/s")],
        ["tracks a second", brief(recent.rate("tracks_total"))],
        ["latency, 99th percentile", recent.bound("event_latency_seconds", 0.99)],
        ["events open, unacknowledged", `${whole(now.get("open_events"))}, ${whole(now.get("pending_events"))}`],
        ["queued", `${mebibytes(queued)} of ${mebibytes(now.get("queue_limit_bytes"))}`],
        [
          "processor, memory",
          `${fixed(100 * recent.rate("process_cpu_seconds_total"), 0, "%")}, ${mebibytes(now.get("process_resident_memory_bytes"))}`,
        ],
      ]),
    ),
    card(
      "Connections",
      table([
        ["senders", whole(now.get("senders"))],
        ...sortedBy(now.all("output_connected"), ({output}) => output).map((series) => [
          series.labels.output,
          [consumer(series), `, ${mebibytes(now.get("output_queued_bytes", series.labels))}`],
        ]),
        ...sortedBy(now.all("published_messages_total"), ({output, topic}) => output + topic).map(({labels, value}) => [
          `${labels.output} ${labels.topic}`,
          [`${whole(value)} published, `, count(now.get("unpublished_messages_total", labels)), " left out"],
        ]),
        ...workers,
      ]),
    ),
    card(
      "Faults since the start",
      table([
        ["flags on events", count(now.get("flagged_events_total"))],
        ...faults("flagged_events_total", "flag", "flag"),
        ["refusals", count(now.get("refusals_total"))],
        ...faults("refusals_total", "reason", "refused"),
        ["duplicates", count(now.get("duplicates_total"))],
        ["resends", count(now.get("resends_total"))],
        ["refused connections", count(now.get("refused_connections_total"))],
        ...ofFarm.map(([label, name]) => [label, count(now.get(name))]),
        ...faults("device_relieved_events_total", "reason", "events moved to the CPU"),
        ["failed fits", whole(now.get("failed_fits_total"))],
      ]),
    ),
  ];
}

function problemList(problems) {
  const line = ({time, error, text}) =>
    html(
      "p",
      {},
      marked(`${new Date(1000 * time).toISOString().slice(0, 19).replace("T", " ")} UTC `, "faint"),
      marked(error ? "error " : "warning ", error ? "bad" : "warn"),
      text,
    );
  return problems.length > 0 ? [...problems].reverse().map(line) : html("p", {class: "faint"}, "None.");
}

class LivePage {
  constructor() {
    this.samples = [];
    this.hold = control("input", {type: "checkbox", id: "hold"});
    this.display = new EventDisplay(() => {
      this.hold.checked = true;
    });
    this.display.node.hidden = true;
    const part = (id, className) => (this[id] = html("div", {id, class: className}));
    document.body.append(
      html("header", {}, part("heading"), part("origin", "faint")),
      part("notices"),
      html(
        "main",
        {},
        part("tiles", "tiles"),
        part("charts", "grid"),
        part("tables", "grid"),
        html("h2", {}, "Recent warnings and errors"),
        part("problems", "card"),
        html("h2", {}, "Latest event ", html("label", {class: "faint"}, this.hold, " hold")),
        part("noEvent", "faint"),
        part("eventAge", "faint"),
        this.display.node,
      ),
    );
  }

  async ask(path) {
    const reply = await fetch(path, {cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS)});
    if (!reply.ok) throw new Error(`${path} gave ${reply.status}`);
    return reply;
  }

  addSample(now, status) {
    // After a restart, the counters and the pictures' numbers begin again. The daemon draws only while somebody looks,
    // so a picture from before the first look may be of any age.
    if (now.get("process_start_time_seconds") !== this.samples.at(-1)?.get("process_start_time_seconds")) {
      Object.assign(this, {samples: [], picture: 0, firstPicture: Math.max(1, status.results)});
    }
    this.samples = [...this.samples.filter(({time}) => time >= now.time - HISTORY_SECONDS), now];
  }

  async update() {
    const now = new Sample(await (await this.ask("metrics")).text());
    const status = await (await this.ask("page/status.json")).json();
    this.addSample(now, status);
    this.answered = new Date();
    const recent = new Interval(
      this.samples.find(({time}) => time >= now.time - WINDOW_SECONDS),
      now,
    );
    const {build, backend, role, settings_hash: hash} = now.all("build_info")[0].labels;
    const condition = status.notReady || (status.holdups.length > 0 ? "held up" : "serving");
    document.title = `${condition} · tpctrack ${status.command} · ${location.host}`;
    show(this.heading, html("h1", {}, `tpctrack ${status.command}`));
    show(
      this.origin,
      [location.host, status.detector, backend, `role ${role}`, build, `settings ${hash}`].filter(Boolean).join(" · "),
    );
    show(this.notices, liveNotices(status));
    show(this.tiles, liveTiles(status, now, recent));
    show(this.charts, liveCharts(this.samples));
    show(this.tables, liveTables(now, recent));
    show(this.problems, problemList(status.problems));
    if (status.command === SCHEDULER) return show(this.noEvent, "Events pass the scheduler by; see a worker's page.");
    await this.updateEvent(status);
  }

  async updateEvent({picture, pictureSeconds, pictureError, results}) {
    if (picture >= this.firstPicture && picture !== this.picture && !this.hold.checked) {
      const event = await (await this.ask("page/event.json")).json();
      if (!this.hold.checked) {
        Object.assign(this, {picture, eventTime: performance.now() / 1000 - pictureSeconds});
        this.display.node.hidden = !event;
        if (event) this.display.setEvent(event);
      }
    }
    if (this.picture === 0 && !this.hold.checked) this.display.node.hidden = true;
    const isShown = !this.display.node.hidden;
    const age = duration(Math.max(1, Math.round(performance.now() / 1000 - this.eventTime)));
    show(this.eventAge, isShown && `Tracked ${age} ago${this.picture === 0 ? ", before the daemon restarted" : ""}.`);
    show(this.noEvent, pictureError || (!isShown && (results === 0 ? "None yet." : "Drawing…")));
  }

  async poll() {
    try {
      if (!document.hidden) await this.update();
      document.body.classList.remove("stale");
    } catch (error) {
      const since = this.answered ? ` since ${this.answered.toISOString().slice(11, 19)} UTC` : "";
      document.title = `no answer · tpctrack · ${location.host}`;
      document.body.classList.add("stale");
      show(this.notices, notice("bad", `No answer from the daemon${since}: ${error.message}`));
    }
    setTimeout(() => this.poll(), POLL_MS);
  }
}

const page = new LivePage();
page.poll();

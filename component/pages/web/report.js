// The page of `tpctrack qa --report`, from what report_json.cpp writes.

const VERDICT_COLOURS = {low: "var(--bad)", high: "var(--second)", "declared dead": "var(--faint)"};
const RATIO_COLOURS = [
  [200, 30, 40],
  [240, 160, 130],
  [240, 242, 245],
  [130, 175, 225],
  [25, 80, 170],
];

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

function sliceChart({slices, of, events}, sides) {
  const y = fitted(
    {label: "in an event"},
    slices.map(({count}) => count / events),
  );
  const label = sides === 2 ? "slice: z > 0, then z < 0" : "slice";
  const x = {label, from: -0.5, to: slices.length - 0.5, ticks: range(slices.length)};
  const bar = (px, py, spots, {count, median: usual, verdict}, i) => {
    spots.push({x: px(i), y: py(count / events), text: `slice ${i}: ${whole(count)}, ${verdict}`});
    const colour = VERDICT_COLOURS[verdict];
    const column = (from, to, style) =>
      svg("rect", {x: px(i - 0.42), width: px(i + 0.42) - px(i - 0.42), y: py(to), height: py(from) - py(to), style});
    return svg(
      "g",
      {"data-verdict": verdict},
      colour && column(0, y.to, `fill: ${colour}; opacity: 0.22`),
      column(0, count / events, `fill: ${colour ?? "var(--first)"}`),
      polyline(
        [
          [i - 0.5, usual / events],
          [i + 0.5, usual / events],
        ],
        px,
        py,
        "var(--ink)",
      ),
    );
  };
  const legend = [["median of the side", "var(--ink)"], ...Object.entries(VERDICT_COLOURS)];
  return chart({title: `By slice: ${of}`, wide: true, right: 56, x, y, legend}, (px, py, spots) =>
    slices.map((slice, i) => bar(px, py, spots, slice, i)),
  );
}

function rowChart({x, y, counts}) {
  const usual = range(y.bins).map((row) =>
    median(counts.slice(row * x.bins, (row + 1) * x.bins).filter((count) => count > 0)),
  );
  return heatChart(
    {
      title: "By slice and pad row: clusters over the row's median",
      wide: true,
      height: 370,
      x: {label: "slice", ticks: range(x.bins)},
      y: {label: "pad row"},
      z: {to: 2, colours: RATIO_COLOURS},
    },
    {x, y, counts: counts.map((count, i) => count / (usual[Math.floor(i / x.bins)] ?? 1))},
  );
}

function deadSideNotice({side, firstEvent, events, share}, allEvents) {
  const [first, last] = [firstEvent + 1, firstEvent + events];
  const stretch = events < allEvents ? ` in events ${first} to ${last} of the ${allEvents}` : "";
  const seen = `its slices see ${fixed(100 * share, 1, "%")} of what those of the other side do`;
  return notice("bad", `The side ${side === 0 ? "z > 0" : "z < 0"} is dead${stretch}: ${seen}.`);
}

function occupancyNotices({slices, deadSides, events}) {
  // A dead side's notice speaks for its slices, unless it was dead too briefly for most of them to show it.
  const ofSide = (side) => range(slices.length / 2).map((i) => i + (side * slices.length) / 2);
  const spokenFor = deadSides
    .map(({side}) => ofSide(side))
    .filter((own) => own.filter((i) => slices[i].verdict === "normal").length < own.length / 2)
    .flat();
  const those = (verdict) =>
    range(slices.length).filter((i) => slices[i].verdict === verdict && !spokenFor.includes(i));
  const list = (verdict, mood, title, word) =>
    those(verdict).length > 0 && notice(mood, `${title}: ${those(verdict).map(word).join(", ")}.`);
  const share = (i) => `slice ${i} (${fixed((100 * slices[i].count) / slices[i].median, 0, "%")} of the median)`;
  return [
    deadSides.map((dead) => deadSideNotice(dead, events)),
    list("low", "bad", "Low occupancy", share),
    list("high", "warn", "High occupancy", share),
    list("declared dead", "faint", "Dead by the configuration", (i) => `slice ${i}`),
    those("too few to judge").length > 0 &&
      notice("faint", "There are too few tracks to tell a dead slice from chance."),
  ];
}

/** Cut to the rows that hold all but the outliers. */
function deDxChart({x, y, counts}) {
  const rows = range(y.bins).map((row) => sum(counts.slice(row * x.bins, (row + 1) * x.bins)));
  const total = sum(rows);
  const rowAt = (share, seen = 0) =>
    Math.max(
      0,
      rows.findIndex((count) => (seen += count) > share * total),
    );
  const [from, to] = total > 0 ? [Math.max(0, rowAt(0.001) - 8), Math.min(y.bins, rowAt(0.999) + 12)] : [240, 360];
  const edges = edgesOf(y);
  return heatChart(
    {
      title: "dE/dx against momentum",
      caption: "Tracks with clusters in half the rows or more.",
      x: {label: "p / |q|, GeV"},
      y: {label: "charge per cm"},
      z: {log: true},
    },
    {x, y: {...y, bins: to - from, from: edges[from], to: edges[to]}, counts: counts.slice(from * x.bins, to * x.bins)},
  );
}

function trackSection(report) {
  const plain = (name, title, label, y) => histogramChart({title, x: {label}, y}, report[name]);
  const hasAny = ({counts, outside}) => sum(counts) + outside > 0;
  return section(
    "Tracks, at their first clusters",
    hasAny(report.pt) && plain("pt", "Transverse momentum", "pt, GeV", {log: true}),
    plain("eta", "Pseudorapidity", "η"),
    plain("phi", "Direction", "φ, rad"),
    plain("clusters", "Clusters on a track", "clusters"),
    plain("chi2", "Quality of the fit", "χ² / ndf"),
    hasAny(report.pt) && deDxChart(report.deDx),
    heatChart({title: "Where tracks start", x: AXES.azimuth, y: AXES.eta}, report.etaPhi),
    plain("dcaXy", "Distance from the beam line", "DCA xy, cm"),
    plain("dcaZ", "z at the beam line", "DCA z, cm"),
    hasAny(report.sigmaTime) && plain("sigmaTime", "Error of the time", "σ, bins", {log: true}),
  );
}

function tiles({survey, truth}, hasTracks) {
  const ofTruth = ({overall, pt}) => [
    tile("primaries found", fixed(overall["primary.efficiency_percent"], 2, "%")),
    tile("their clones", fixed(overall["primary.clone_percent"], 2, "%")),
    tile("fakes", fixed(overall.fake_percent, 2, "%")),
    pt && tile("pt resolution", fixed(overall["fit.pt_resolution_percent"], 2, "%")),
    overall["time.tracks"] > 0 && tile("time within 2 bins", fixed(overall["time.within_2_bins_percent"], 2, "%")),
  ];
  return html(
    "div",
    {class: "tiles"},
    tile("events", whole(survey.events)),
    survey.frames > 0 && tile("of them time frames", whole(survey.frames)),
    hasTracks && [
      tile("tracks in an event", brief(survey.tracks / (survey.events - survey.events_without_tracks))),
      tile("clusters on a track", fixed(survey.clusters_per_track, 1)),
      tile("χ² / ndf", fixed(survey.chi2_per_ndf, 2)),
    ],
    truth && ofTruth(truth),
  );
}

function reportParts(report) {
  const {file, detector, runs, survey, truth, occupancy, sides} = report;
  const distinct = (textOf) => [...new Set(runs.map(textOf))].join(", ");
  const origin = [
    file,
    detector,
    `run ${distinct((run) => run.number)}`,
    distinct((run) => `${run.build} on ${run.backend}, settings ${run.settingsHash}`),
  ];
  const hasTracks = survey.events_without_tracks < survey.events;
  return [
    html("header", {}, html("h1", {}, "tpctrack qa"), html("span", {class: "faint"}, origin.join(" · "))),
    tiles(report, hasTracks),
    survey.events_without_tracks > 0 &&
      notice("warn", `The recording carries no tracks for ${counted(survey.events_without_tracks, "event")}.`),
    occupancyNotices(occupancy),
    survey.flagged_events > 0 &&
      notice("warn", `Flagged: ${counted(survey.flagged_events, "event")}. 'tpctrack export' gives the causes.`),
    runs.some((run) => !run.ended) && notice("faint", "The recording stops before the end of a run."),
    truth &&
      truth.overall.events < survey.events &&
      notice("faint", `Only ${whole(truth.overall.events)} of the events carry truth.`),
    truth && !truth.pt && notice("faint", "There is no field, and so there are no figures by pt."),
    truth && [findingSection(truth), fitSections(truth), timeSection(truth), beamSection(truth)],
    collisionSection(report),
    residualSection(report),
    section("Occupancy", sliceChart(occupancy, sides), sum(occupancy.rows.counts) > 0 && rowChart(occupancy.rows)),
    hasTracks && trackSection(report),
    !truth &&
      html(
        "p",
        {class: "faint"},
        "Efficiency, resolutions and pulls need clusters with truth: name them with --events.",
      ),
  ];
}

function drawReport(report) {
  const main = html("main");
  let drawnWidth;
  const draw = () => {
    if (drawnWidth !== wideChartWidth()) main.replaceChildren(...html("div", {}, reportParts(report)).childNodes);
    drawnWidth = wideChartWidth();
  };
  document.title = `QA of ${report.file}`;
  document.body.append(main);
  draw();
  addEventListener("resize", draw);
}

drawReport(pageData());

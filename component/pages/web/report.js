// The page of `tpctrack qa --report`, from what report_json.cpp writes.

const GROUPS = ["primary", "secondary", "soft"];
const AXES = {
  pt: {label: "pt, GeV", log: true},
  eta: {label: "η"},
  azimuth: {label: "azimuth of the first cluster, rad"},
};
const AXIS_NAMES = {pt: "pt", eta: "η", azimuth: "azimuth"};
const PULLS = [["y", "y"], ["z", "z"], ["sin_phi", "sin φ"], ["tan_lambda", "tan λ"], ["q_over_pt", "q/pt"]];
const VERDICT_COLOURS = {low: "var(--bad)", high: "var(--second)", "declared dead": "var(--faint)"};
const RATIO_COLOURS = [[200, 30, 40], [240, 160, 130], [240, 242, 245], [130, 175, 225], [25, 80, 170]];
/** For a bin to be drawn. */
const MIN_ENTRIES = 10;

const section = (title, ...cards) => [html("h2", {}, title), html("div", {class: "grid"}, cards)];
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** Wilson's interval of one standard deviation, which holds at 0 and 100% too. */
function shareIn(percent, entries) {
  const share = percent / 100;
  const centre = (share * entries + 0.5) / (entries + 1);
  const half = Math.sqrt(share * (1 - share) * entries + 0.25) / (entries + 1);
  return entries >= MIN_ENTRIES && {value: percent, low: 100 * (centre - half), high: 100 * (centre + half), entries};
}

/** The error is that of the 68% quantile of a Gaussian's distances from zero. */
function widthOf(value, entries) {
  const error = 0.96 * value / Math.sqrt(entries);
  return value !== null && entries >= MIN_ENTRIES && {value, low: value - error, high: value + error, entries};
}

/** `series` is [[name, pointOf(bin)]], where a bin with nothing to go on gives false. */
function curveChart(truth, by, title, y, series, caption) {
  const {edges, bins} = truth[by];
  const pointsOf = (pointOf) =>
    bins.map((bin, i) => ({from: edges[i], to: edges[i + 1], ...pointOf(bin)})).filter((point) => "value" in point);
  return pointChart({title: `${title} by ${AXIS_NAMES[by]}`, caption, y, x: {...AXES[by], from: edges[0], to: edges.at(-1)}},
                    series.map(([name, pointOf]) => ({name, points: pointsOf(pointOf)})));
}

function findingSection(truth) {
  const byGroup = (figure, entries) =>
    GROUPS.map((group) => [group, (bin) => shareIn(bin[`${group}.${figure}`], bin[`${group}.${entries}`])]);
  const efficiency = byGroup("efficiency_percent", "findable");
  const lowest = (by) => Math.min(95, ...truth[by].bins.flatMap((bin) => efficiency.map(([, pointOf]) => pointOf(bin).value ?? 100)));
  const cell = (group, figure) => fixed(truth.overall[`${group}.${figure}_percent`], 2, "%");
  const figures = [["efficiency", "efficiency"], ["clones", "clone"], ["completeness", "completeness"], ["right charge", "right_charge"]];
  return section("Finding",
    ["pt", "eta", "azimuth"].map((by) => curveChart(truth, by, "Efficiency",
      {label: "found, %", from: Math.max(0, 5 * Math.floor(lowest(by) / 5) - 5), to: 100 + (105 - lowest(by)) / 30}, efficiency)),
    ["pt", "eta"].map((by) => curveChart(truth, by, "Clones", {label: "surplus true tracks, %"}, byGroup("clone_percent", "true_tracks"))),
    html("div", {class: "card"}, html("h3", {}, "Overall"), table([
      ["", ...GROUPS], ["findable", ...GROUPS.map((group) => whole(truth.overall[`${group}.findable`]))],
      ...figures.map(([name, figure]) => [name, ...GROUPS.map((group) => cell(group, figure))]),
    ]), html("p", {class: "faint"}, "Primary and secondary particles have pt ≥ 0.2 GeV; soft ones are of any origin, from " +
      "0.05 to 0.2 GeV. A track is true if one particle made 90% of its used clusters. " +
      `Bars are one standard deviation, and bins of fewer than ${MIN_ENTRIES} are left out.`)),
    ["pt", "eta", "azimuth"].map((by) => curveChart(truth, by, "Fakes", {label: "fake tracks, %"},
      [["", (bin) => shareIn(bin.fake_percent, bin.fakes_and_found)]])));
}

function fitSections(truth) {
  const note = "Primaries above 0.5 GeV: the distance from the truth that holds 68%.";
  const position = ["y", "z"].map((name) => [name, (bin) => widthOf(bin[`fit.${name}_resolution_mm`], bin["fit.at_first_row"])]);
  const fromHalfGev = truth.pt.edges.indexOf(0.5);
  const fit = {...truth, pt: {edges: truth.pt.edges.slice(fromHalfGev), bins: truth.pt.bins.slice(fromHalfGev)}};
  const pullChart = ([figure, name], i) => {
    const {x, counts, outside} = truth.pulls[i];
    const height = (sum(counts) + outside) * (x.to - x.from) / x.bins / Math.sqrt(2 * Math.PI);
    return histogramChart({
      title: `Pull of ${name}: width ${fixed(truth.overall[`pull.${figure}`], 2)}`, x: {label: "(fitted − true) / σ"},
      legend: [["unit Gaussian", "var(--second)"]], curve: (pull) => height * Math.exp(-pull * pull / 2),
    }, truth.pulls[i]);
  };
  return [
    section("Resolution",
      ["pt", "eta"].map((by) => curveChart(fit, by, "pt resolution", {label: "σ(pt) / pt, %"},
        [["", (bin) => widthOf(bin["fit.pt_resolution_percent"], bin["fit.tracks"])]], note)),
      curveChart(truth, "eta", "dE/dx resolution", {label: "σ / median, %"},
        [["", (bin) => widthOf(bin["de_dx.resolution_percent"], bin["de_dx.tracks"])]], "Pions of 0.4 to 0.6 GeV."),
      ["pt", "eta"].map((by) => curveChart(fit, by, "Position at the first row", {label: "σ, mm"}, position, note))),
    section("Pulls", PULLS.map(pullChart)),
  ];
}

function sliceChart({slices, of, events}) {
  const y = fitted({label: "in an event"}, slices.map(({count}) => count / events));
  const x = {label: "slice: z > 0, then z < 0", from: -0.5, to: slices.length - 0.5, ticks: range(slices.length)};
  const bar = (px, py, {count, median: usual, verdict}, i) => {
    const colour = VERDICT_COLOURS[verdict];
    const column = (from, to, style) =>
      svg("rect", {x: px(i - 0.42), width: px(i + 0.42) - px(i - 0.42), y: py(to), height: py(from) - py(to), style});
    return svg("g", {"data-verdict": verdict}, svg("title", {}, `slice ${i}: ${whole(count)}, ${verdict}`),
      colour && column(0, y.to, `fill: ${colour}; opacity: 0.22`),
      column(0, count / events, `fill: ${colour ?? "var(--first)"}`),
      polyline([[i - 0.5, usual / events], [i + 0.5, usual / events]], px, py, "var(--ink)"));
  };
  const legend = [["median of the side", "var(--ink)"], ...Object.entries(VERDICT_COLOURS)];
  return chart({title: `By slice: ${of}`, wide: true, right: 56, x, y, legend},
               (px, py) => slices.map((slice, i) => bar(px, py, slice, i)));
}

function rowChart({x, y, counts}) {
  const usual = range(y.bins).map((row) => median(counts.slice(row * x.bins, (row + 1) * x.bins).filter((count) => count > 0)));
  return heatChart({
    title: "By slice and pad row: clusters over the row's median", wide: true, height: 370,
    x: {label: "slice", ticks: range(x.bins)}, y: {label: "pad row"}, z: {to: 2, colours: RATIO_COLOURS},
  }, {x, y, counts: counts.map((count, i) => count / (usual[Math.floor(i / x.bins)] ?? 1))});
}

function occupancyNotices({slices}) {
  const those = (verdict) => range(slices.length).filter((i) => slices[i].verdict === verdict);
  const list = (verdict, mood, title, word) =>
    those(verdict).length > 0 && notice(mood, `${title}: ${those(verdict).map(word).join(", ")}.`);
  const share = (i) => `slice ${i} (${fixed(100 * slices[i].count / slices[i].median, 0, "%")} of the median)`;
  return [
    list("low", "bad", "Low occupancy", share), list("high", "warn", "High occupancy", share),
    list("declared dead", "faint", "Dead by the configuration", (i) => `slice ${i}`),
    those("too few to judge").length > 0 && notice("faint", "There are too few tracks to tell a dead slice from chance."),
  ];
}

/** Cut to the rows that hold all but the outliers. */
function deDxChart({x, y, counts}) {
  const rows = range(y.bins).map((row) => sum(counts.slice(row * x.bins, (row + 1) * x.bins)));
  const total = sum(rows);
  const rowAt = (share, seen = 0) => Math.max(0, rows.findIndex((count) => (seen += count) > share * total));
  const [from, to] = total > 0 ? [Math.max(0, rowAt(0.001) - 8), Math.min(y.bins, rowAt(0.999) + 12)] : [240, 360];
  const edges = edgesOf(y);
  return heatChart({
    title: "dE/dx against momentum", caption: "Tracks with clusters in half the rows or more.",
    x: {label: "p / |q|, GeV"}, y: {label: "charge per cm"}, z: {log: true},
  }, {x, y: {...y, bins: to - from, from: edges[from], to: edges[to]}, counts: counts.slice(from * x.bins, to * x.bins)});
}

function trackSection(report) {
  const plain = (name, title, label, y) => histogramChart({title, x: {label}, y}, report[name]);
  return section("Tracks, at their first clusters",
    plain("pt", "Transverse momentum", "pt, GeV", {log: true}), plain("eta", "Pseudorapidity", "η"),
    plain("phi", "Direction", "φ, rad"), plain("clusters", "Clusters on a track", "clusters"),
    plain("chi2", "Quality of the fit", "χ² / ndf"), deDxChart(report.deDx),
    heatChart({title: "Where tracks start", x: AXES.azimuth, y: AXES.eta}, report.etaPhi),
    plain("dcaXy", "Distance from the beam line", "DCA xy, cm"), plain("dcaZ", "z at the beam line", "DCA z, cm"));
}

function tiles({survey, truth}) {
  const ofTruth = ({overall}) => [
    tile("primaries found", fixed(overall["primary.efficiency_percent"], 2, "%")),
    tile("their clones", fixed(overall["primary.clone_percent"], 2, "%")),
    tile("fakes", fixed(overall.fake_percent, 2, "%")),
    tile("pt resolution", fixed(overall["fit.pt_resolution_percent"], 2, "%")),
  ];
  return html("div", {class: "tiles"}, tile("events", whole(survey.events)),
    tile("tracks in an event", brief(survey.tracks / survey.events)),
    tile("clusters on a track", fixed(survey.clusters_per_track, 1)), tile("χ² / ndf", fixed(survey.chi2_per_ndf, 2)),
    truth && ofTruth(truth));
}

function drawReport(report) {
  const {file, detector, runs, survey, truth, occupancy} = report;
  const distinct = (textOf) => [...new Set(runs.map(textOf))].join(", ");
  const origin = [file, detector, `run ${distinct((run) => run.number)}`,
                  distinct((run) => `${run.build} on ${run.backend}, settings ${run.settingsHash}`)];
  document.title = `QA of ${file}`;
  fill(document.body, {}, [
    html("header", {}, html("h1", {}, "tpctrack qa"), html("span", {class: "faint"}, origin.join(" · "))),
    tiles(report), occupancyNotices(occupancy),
    survey.flagged_events > 0 && notice("warn", `Flagged: ${counted(survey.flagged_events, "event")}. 'tpctrack export' gives the causes.`),
    runs.some((run) => !run.ended) && notice("faint", "The recording stops before the end of a run."),
    truth && truth.overall.events < survey.events && notice("faint", `Only ${whole(truth.overall.events)} of the events carry truth.`),
    truth && [findingSection(truth), fitSections(truth)],
    section("Occupancy", sliceChart(occupancy), sum(occupancy.rows.counts) > 0 && rowChart(occupancy.rows)),
    trackSection(report),
    !truth && html("p", {class: "faint"}, "Efficiency, resolutions and pulls need clusters with truth: name them with --events."),
  ]);
}

drawReport(pageData());

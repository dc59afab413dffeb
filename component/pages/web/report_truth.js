// The parts of the report that need truth.

const GROUPS = ["primary", "secondary", "soft"];
const AXES = {
  pt: {label: "pt, GeV", log: true},
  eta: {label: "η"},
  azimuth: {label: "azimuth of the first cluster, rad"},
};
const AXIS_NAMES = {pt: "pt", eta: "η", azimuth: "azimuth"};
const PULLS = [
  ["y", "y"],
  ["z", "z"],
  ["sin_phi", "sin φ"],
  ["tan_lambda", "tan λ"],
  ["q_over_pt", "q/pt"],
];
/** GeV, unless a bin above it is drawn. */
const PT_AXIS_END = 5;
/** For a bin to be drawn. */
const MIN_ENTRIES = 10;

/** Wilson's interval of one standard deviation, which holds at 0 and 100% too. */
function shareIn(percent, entries) {
  const share = percent / 100;
  const centre = (share * entries + 0.5) / (entries + 1);
  const half = Math.sqrt(share * (1 - share) * entries + 0.25) / (entries + 1);
  return entries >= MIN_ENTRIES && {value: percent, low: 100 * (centre - half), high: 100 * (centre + half), entries};
}

/** The error is that of the 68% quantile of a Gaussian's distances from zero. */
function widthOf(value, entries) {
  const error = (0.96 * value) / Math.sqrt(entries);
  return value !== null && entries >= MIN_ENTRIES && {value, low: value - error, high: value + error, entries};
}

/** `series` is [[name, pointOf(bin)]], where a bin with nothing to go on gives false. Null without such bins. */
function curveChart(truth, by, title, y, series, caption) {
  if (truth[by] === null) return null;
  const {edges, bins} = truth[by];
  const pointsOf = (pointOf) =>
    bins.map((bin, i) => ({from: edges[i], to: edges[i + 1], ...pointOf(bin)})).filter((point) => "value" in point);
  const drawn = series.map(([name, pointOf]) => ({name, points: pointsOf(pointOf)}));
  const ends = drawn.flatMap(({points}) => points.map(({to}) => to));
  const to = by === "pt" ? Math.max(PT_AXIS_END, ...ends) : edges.at(-1);
  const x = {...AXES[by], from: edges[0], to};
  const wide = by === "azimuth" && series.length > 1;
  return pointChart({title: `${title} by ${AXIS_NAMES[by]}`, caption, x, y, wide}, drawn);
}

function findingSection(truth) {
  const byGroup = (figure, entries) =>
    GROUPS.map((group) => [group, (bin) => shareIn(bin[`${group}.${figure}`], bin[`${group}.${entries}`])]);
  const efficiency = byGroup("efficiency_percent", "findable");
  const efficiencyChart = (by) => {
    const values = truth[by]?.bins.flatMap((bin) => efficiency.map(([, pointOf]) => pointOf(bin).value ?? 100));
    const lowest = Math.min(95, ...(values ?? []));
    const y = {label: "found, %", from: Math.max(0, 5 * Math.floor(lowest / 5) - 5), to: 100 + (105 - lowest) / 30};
    return curveChart(truth, by, "Efficiency", y, efficiency);
  };
  const cell = (group, figure) => fixed(truth.overall[`${group}.${figure}_percent`], 2, "%");
  const figures = [
    ["efficiency", "efficiency"],
    ["clones", "clone"],
    ["completeness", "completeness"],
    ["right charge", "right_charge"],
  ];
  return section(
    "Finding",
    ["pt", "eta"].map(efficiencyChart),
    html(
      "div",
      {class: "card"},
      html("h3", {}, "Overall"),
      table([
        ["", ...GROUPS],
        ["findable", ...GROUPS.map((group) => whole(truth.overall[`${group}.findable`]))],
        ...figures.map(([name, figure]) => [name, ...GROUPS.map((group) => cell(group, figure))]),
      ]),
      html(
        "p",
        {class: "faint"},
        "Primary and secondary particles have pt ≥ 0.2 GeV; soft ones are of any origin, from " +
          "0.05 to 0.2 GeV. A track is true if one particle made 90% of its used clusters. " +
          `Bars are one standard deviation, and bins of fewer than ${MIN_ENTRIES} are left out.`,
      ),
    ),
    efficiencyChart("azimuth"),
    ["pt", "eta"].map((by) =>
      curveChart(truth, by, "Clones", {label: "surplus true tracks, %"}, byGroup("clone_percent", "true_tracks")),
    ),
    ["pt", "eta", "azimuth"].map((by) =>
      curveChart(truth, by, "Fakes", {label: "fake tracks, %"}, [
        ["", (bin) => shareIn(bin.fake_percent, bin.fakes_and_found)],
      ]),
    ),
  );
}

/** With only the bins of pt in which fits are judged. */
function fromHalfGev(truth) {
  const first = truth.pt?.edges.indexOf(0.5);
  return {...truth, pt: truth.pt && {edges: truth.pt.edges.slice(first), bins: truth.pt.bins.slice(first)}};
}

function fitSections(truth) {
  const note = "Primaries above 0.5 GeV: the distance from the truth that holds 68%.";
  const position = ["y", "z"].map((name) => [
    name,
    (bin) => widthOf(bin[`fit.${name}_resolution_mm`], bin["fit.at_first_row"]),
  ]);
  const fit = fromHalfGev(truth);
  const pull = ([figure, name], i) => pullChart(name, truth.overall[`pull.${figure}`], truth.pulls[i]);
  return [
    section(
      "Resolution",
      (truth.pt ? ["pt", "eta"] : []).map((by) =>
        curveChart(
          fit,
          by,
          "pt resolution",
          {label: "σ(pt) / pt, %"},
          [["", (bin) => widthOf(bin["fit.pt_resolution_percent"], bin["fit.tracks"])]],
          note,
        ),
      ),
      curveChart(
        truth,
        "eta",
        "dE/dx resolution",
        {label: "σ / median, %"},
        [["", (bin) => widthOf(bin["de_dx.resolution_percent"], bin["de_dx.tracks"])]],
        "Pions of 0.4 to 0.6 GeV.",
      ),
      ["pt", "eta"].map((by) => curveChart(fit, by, "Position at the first row", {label: "σ, mm"}, position, note)),
    ),
    section("Pulls", PULLS.slice(0, truth.pt ? undefined : -1).map(pull)),
  ];
}

function timeSection(truth) {
  const {overall, time} = truth;
  const resolution = [["", (bin) => widthOf(bin["time.resolution_bins"], bin["time.tracks"])]];
  return (
    overall["time.tracks"] > 0 &&
    section(
      "Time",
      html(
        "div",
        {class: "card", id: "time-figures"},
        html("h3", {}, "Against the collision's time"),
        table([
          ["tracks", whole(overall["time.tracks"])],
          ["resolution", fixed(overall["time.resolution_bins"], 3, " bins")],
          ["within 2 bins", fixed(overall["time.within_2_bins_percent"], 2, "%")],
          ["past 5 σ", fixed(overall["time.past_5_sigma_percent"], 2, "%")],
        ]),
        html("p", {class: "faint"}, "Primaries above 0.5 GeV. Every z on this page is judged with the time put right."),
      ),
      histogramChart({title: "Error in time", x: {label: "fitted − true, bins"}}, time.errors),
      pullChart("time", time.pullWidth, time.pulls),
      ["pt", "eta"].map((by) => curveChart(fromHalfGev(truth), by, "Time resolution", {label: "σ, bins"}, resolution)),
    )
  );
}

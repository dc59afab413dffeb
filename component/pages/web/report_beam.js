// The parts of the report on the beam line, collisions and residuals. Each is left out if the results lack its data.

const pointAround = (value, error, entries) => ({value, low: value - error, high: value + error, entries});

function beamSection({overall, pt, beam: {edges, kinds, pulls}}) {
  // The error of a Gaussian's median is 1.25 times that of its mean.
  const pointOf = ({median, width, entries}, i) => ({
    from: edges[i],
    to: edges[i + 1],
    ...pointAround(median, (1.25 * width) / Math.sqrt(entries), entries),
  });
  const series = kinds.map(({name, bins}) => ({
    name: `${name}s`,
    points: bins.map(pointOf).filter(({entries}) => entries >= MIN_ENTRIES),
  }));
  const shifts = {
    title: "pt against the truth at the collision",
    caption: "Found primaries: the median of each bin.",
    x: {...AXES.pt, from: edges[0], to: edges.at(-1)},
    y: {label: "fitted / true − 1, %"},
  };
  return (
    overall["beam.tracks"] > 0 &&
    section(
      "At the beam line",
      pt && shiftChart(shifts, series),
      pullChart("DCA xy", overall["beam.pull_xy"], pulls[0]),
      pullChart("DCA z", overall["beam.pull_z"], pulls[1]),
    )
  );
}

function collisionTruthCards({overall, collisions: {findable, found, z, pullZ, time}}) {
  const figure = (name) => overall[`collisions.${name}`];
  const hasTimes = figure("time_resolution_bins") !== undefined;
  const reach = hasTimes ? "1 cm in z and 2 bins" : "1 cm in z";
  const edges = edgesOf(findable.x);
  const points = findable.counts
    .map((count, i) => ({from: edges[i], to: edges[i + 1], ...shareIn((100 * found[i]) / count, count)}))
    .filter((point) => "value" in point);
  return [
    html(
      "div",
      {class: "card", id: "collision-figures"},
      html("h3", {}, "Against the truth"),
      table([
        ["findable", whole(figure("findable"))],
        ["found", fixed(figure("found_percent"), 2, "%")],
        ["surplus", fixed(figure("surplus_percent"), 2, "%")],
        ["primaries on their own collision", fixed(figure("right_tracks_percent"), 2, "%")],
        ["primaries on another", fixed(figure("wrong_tracks_percent"), 2, "%")],
        ...["x", "y", "z"].map((axis) => [`σ ${axis}`, fixed(figure(`${axis}_resolution_mm`), 3, " mm")]),
        ...(hasTimes ? [["σ time", fixed(figure("time_resolution_bins"), 3, " bins")]] : []),
      ]),
      html("p", {class: "faint"}, `A findable collision has five findable primaries, and is found within ${reach}.`),
    ),
    points.length > 0 &&
      pointChart(
        {title: "Found, by size", x: {...findable.x, label: "findable primaries"}, y: {label: "found, %", to: 105}},
        [{name: "", points}],
      ),
    histogramChart({title: "Error in z", x: {label: "fitted − true, mm"}, y: {label: "collisions"}}, z),
    pullChart("z", figure("pull_z"), pullZ, undefined, "collisions"),
    hasTimes &&
      histogramChart({title: "Error in time", x: {label: "fitted − true, bins"}, y: {label: "collisions"}}, time),
  ];
}

function collisionSection({survey, collisions, truth}) {
  const plain = (name, title, label, of, caption) =>
    histogramChart({title, x: {label}, y: {label: of}, caption}, collisions[name]);
  const mean = ["x", "y", "z"].map((axis) => fixed(survey[`collisions.mean_${axis}`], 3)).join(", ");
  const share = fixed(survey["collisions.tracks_percent"], 1, "%");
  return (
    survey["collisions.per_event"] !== null &&
    section(
      "Collisions",
      plain("perEvent", "In an event", "collisions", "events"),
      plain("z", "Along the beam", "z, cm", "collisions", `The mean x, y, z is ${mean} cm.`),
      plain("tracks", "Their tracks", "tracks", "collisions", `${share} of the tracks have a collision.`),
      truth && truth.overall["collisions.findable"] > 0 && collisionTruthCards(truth),
    )
  );
}

function residualSection({survey, residuals}) {
  const names = ["y", "z"];
  const meanChart = (by, label) => {
    const pointOf = ({mm, error, entries}, i) => ({from: i - 0.5, to: i + 0.5, ...pointAround(mm, error, entries)});
    const series = residuals.map((coordinate, i) => ({
      name: names[i],
      points: coordinate[by].map(pointOf).filter(({entries}) => entries >= MIN_ENTRIES),
    }));
    const x = {label, from: -0.5, to: residuals[0][by].length - 0.5};
    const options = {title: `Mean by ${label}`, wide: true, x, y: {label: "cluster − track, mm"}};
    return series[0].points.length > 0 && shiftChart(options, series);
  };
  const pull = (name, i) =>
    pullChart(name, survey[`residuals.pull_${name}`], residuals[i].pulls, "(cluster − track) / σ", "clusters");
  return (
    survey["residuals.clusters"] > 0 &&
    section("Residuals", names.map(pull), meanChart("byRow", "pad row"), meanChart("bySlice", "slice"))
  );
}

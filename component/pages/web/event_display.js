// Two views of an event, the controls for what they show, and the chosen track's parameters.

const PT_CUTS = [0, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10];
const ETA_CUTS = [0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 0.9, 1.2, 1.5, Infinity];

/** To the second digit of the error. */
function withError(value, error, unit = "") {
  const decimals = error > 0 ? clamp(1 - Math.floor(Math.log10(error)), 0, 6) : 3;
  return `${fixed(value, decimals)} ± ${fixed(error, decimals)}${unit}`;
}

function trackRows(track, {flags}) {
  const {first, sigma, pt, eta} = track;
  const used = flags.subarray(track.from, track.to).filter((flag) => flag & CLUSTER_USED).length;
  const momentum = [
    ["pt", withError(pt, sigma.qOverPt * pt * pt, " GeV")],
    ["p", fixed(pt * Math.cosh(eta), 3, " GeV")],
    ["charge", first.qOverPt > 0 ? "+" : "−"],
  ];
  return [
    ...(Number.isNaN(pt) ? [] : momentum),
    ["η", withError(eta, sigma.tanLambda / Math.cosh(eta))],
    ["φ", withError(Math.PI + wrap(first.phi - Math.PI), sigma.sinPhi / Math.sqrt(1 - first.sinPhi ** 2))],
    ["tan λ", withError(first.tanLambda, sigma.tanLambda)],
    ["x, y, z", `${[first.x, first.y, first.z].map((value) => fixed(value, 1)).join(", ")} cm`],
    ["σ y, σ z", `${fixed(10 * sigma.y, 2)}, ${fixed(10 * sigma.z, 2)} mm`],
    ["clusters", whole(track.clusters) + (track.to > track.from ? `, ${used} used` : "")],
    ["χ² / ndf", `${fixed(track.chi2, 1)} / ${track.ndf}`],
    ["DCA xy", fixed(track.dcaXy, 2, " cm")],
    ["DCA z", fixed(track.dcaZ, 2, " cm")],
    ["dE/dx", brief(track.deDx)],
    ["flags", TRACK_FLAGS.filter((_, bit) => (track.flags >> bit) & 1).join(", ") || "none"],
  ];
}

function describeEvent({run, number, detector, bz, clusterCount, trackCount}) {
  return [
    `Run ${run}, event ${number}`,
    detector.name,
    bz !== null && `${brief(bz)} T`,
    clusterCount === null ? "carries no clusters" : counted(clusterCount, "cluster"),
    trackCount === null ? "carries no tracks" : counted(trackCount, "track"),
  ]
    .filter(Boolean)
    .join(" · ");
}

function eventWarnings({troubles, every, clusters, clusterCount}) {
  return [
    troubles,
    every > 1 && `One in ${every} of the tracks and clusters is drawn.`,
    clusters.idsRepeat && "Cluster ids repeat, so clusters are not matched to tracks.",
    clusters.count < clusterCount &&
      `Out of range, and not drawn: ${counted(clusterCount - clusters.count, "cluster")}.`,
  ];
}

function ptLegend() {
  return [
    html("h3", {}, "pt, GeV"),
    html("div", {class: "scale", style: `background: linear-gradient(to right, ${PT_COLOURS.map(cssColour)})`}),
    html(
      "div",
      {class: "marks"},
      [0.1, 0.2, 0.5, 1, 2, 4].map((pt) => html("span", {style: `left: ${100 * ptShare(pt)}%`}, pt)),
    ),
  ];
}

class EventDisplay {
  /** `onSelect` is called when a track is chosen. */
  constructor(onSelect = () => {}) {
    this.onSelect = onSelect;
    this.choice = {lines: true, trackClusters: true, freeClusters: true, side: 0, minPt: 0, maxEta: Infinity};
    this.views = [END_VIEW, SIDE_VIEW].map((kind) => new View(kind, (track) => this.select(track)));
    this.caption = html("p", {id: "event-caption"});
    this.shown = html("span", {class: "faint", id: "shown"});
    this.details = html("div", {id: "track"});
    this.number = html("input", {
      type: "number",
      min: 0,
      id: "track-number",
      "aria-label": "Track number",
      input: () =>
        this.select(
          this.event?.tracks.find((track) => track.index === this.number.valueAsNumber),
          false,
        ),
    });
    const aside = html("aside", {class: "card"}, ptLegend(), html("h3", {}, "Track", this.number), this.details);
    this.node = html(
      "div",
      {class: "event"},
      this.caption,
      this.controls(),
      html(
        "div",
        {class: "views"},
        this.views.map((view) => view.node),
        aside,
      ),
    );
  }

  controls() {
    const choose = (name, value) => {
      this.choice[name] = value;
      if (this.event) this.redraw();
    };
    const toggle = (name, label) =>
      html(
        "label",
        {},
        html("input", {type: "checkbox", id: name, checked: "", input: ({target}) => choose(name, target.checked)}),
        label,
      );
    const slider = (name, label, cuts, unit) => {
      const word = (cut) => (cut === 0 || cut === Infinity ? "any" : cut + unit);
      const output = html("output", {}, word(this.choice[name]));
      const input = ({target}) => {
        choose(name, cuts[target.value]);
        show(output, word(cuts[target.value]));
      };
      const value = cuts.indexOf(this.choice[name]);
      return html(
        "label",
        {},
        label,
        html("input", {type: "range", id: name, max: cuts.length - 1, value, input}),
        output,
      );
    };
    return html(
      "div",
      {class: "controls"},
      toggle("lines", "tracks"),
      toggle("trackClusters", "their clusters"),
      toggle("freeClusters", "other clusters"),
      html(
        "select",
        {id: "side", "aria-label": "Side", change: ({target}) => choose("side", Number(target.value))},
        [
          [0, "both sides"],
          [1, "z > 0"],
          [-1, "z < 0"],
        ].map(([value, text]) => html("option", {value}, text)),
      ),
      slider("minPt", "pt ≥", PT_CUTS, " GeV"),
      slider("maxEta", "|η| ≤", ETA_CUTS, ""),
      html("button", {id: "reset", click: () => this.views.forEach((view) => view.reset())}, "Reset zoom"),
      this.shown,
    );
  }

  /** The cameras and the controls stay as they are. */
  setEvent(data) {
    this.event = readEvent(data);
    this.byPt = [...this.event.tracks].sort((a, b) => (a.pt || 0) - (b.pt || 0));
    show(
      this.caption,
      describeEvent(this.event),
      eventWarnings(this.event).map((text) => text && [" · ", html("span", {class: "warn"}, text)]),
    );
    this.number.step = this.event.every;
    this.redraw();
    this.select(null);
  }

  redraw() {
    const {minPt, maxEta, side} = this.choice;
    const tracks = this.byPt.filter(
      ({pt, eta, first, last}) =>
        !(pt < minPt) && !(Math.abs(eta) > maxEta) && !(side * first.z < 0 && side * last.z < 0),
    );
    show(this.shown, `${counted(tracks.length, "track")} shown`);
    for (const view of this.views) view.setScene({...this.choice, event: this.event, tracks});
  }

  select(track, setNumber = true) {
    if (setNumber) this.number.value = track?.index ?? "";
    for (const view of this.views) view.select(track);
    const hint = (text) => html("p", {class: "faint", style: "margin-top: 8px; font-size: 12px"}, text);
    if (!track) {
      return show(
        this.details,
        hint("Click a track for its parameters."),
        hint("Scroll or pinch to zoom, and drag to pan."),
        hint("Grey clusters are on no track."),
      );
    }
    show(
      this.details,
      table(trackRows(track, this.event.clusters)),
      hint("At the first cluster. The fit rejected the pink clusters."),
    );
    this.onSelect();
  }
}

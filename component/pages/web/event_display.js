// Two views of an event, the controls for what they show, and the chosen track's parameters.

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

const hint = (text) => text && html("p", {class: "faint hint"}, text);

class EventDisplay {
  /** `onSelect` is called when a track or a collision is chosen. */
  constructor(onSelect = () => {}) {
    this.onSelect = onSelect;
    this.views = [END_VIEW, SIDE_VIEW].map((kind) => new View(kind, (track) => this.select(track)));
    this.caption = html("p", {id: "event-caption"});
    this.shown = html("span", {class: "faint", id: "shown"});
    const button = (id, text, click) => html("button", {type: "button", id, click}, text);
    this.controls = new EventControls(
      () => this.redraw(),
      button("reset-zoom", "Reset zoom", () => this.resetZoom()),
      button("reset-all", "Reset all", () => this.resetAll()),
      this.shown,
    );
    this.legend = html("div", {id: "pt-legend"}, ptLegend());
    this.collisionDetails = html("div", {id: "collision-details"});
    this.number = control("input", {
      type: "number",
      min: 0,
      id: "track-number",
      "aria-label": "Track number",
      input: () => this.showTrack(),
    });
    this.details = html("div", {id: "track"});
    const heading = html("h3", {}, "Track", this.number);
    this.aside = html("aside", {class: "card"}, this.legend, this.collisionDetails, heading, this.details);
    const views = html("div", {class: "views"}, ...this.views.map((view) => view.node), this.aside);
    this.node = html("div", {class: "event"}, this.caption, this.controls.node, views);
    addEventListener("keydown", (key) => {
      if (key.key === "0" && key.target !== this.number && !isShortcut(key)) this.resetZoom();
    });
  }

  /** The cameras and the controls stay as they are, but for the choice of a collision and a track. */
  setEvent(data) {
    this.event = readEvent(data);
    this.byPt = [...this.event.tracks].sort((a, b) => (a.pt || 0) - (b.pt || 0));
    show(
      this.caption,
      describeEvent(this.event),
      eventWarnings(this.event).map((text) => text && [" · ", html("span", {class: "warn"}, text)]),
    );
    this.controls.offer(this.event);
    this.number.value = "";
    this.redraw();
  }

  resetZoom() {
    for (const view of this.views) view.reset();
  }

  resetAll() {
    this.controls.clear();
    this.number.value = "";
    this.resetZoom();
    this.redraw();
  }

  redraw() {
    const {event} = this;
    const cuts = this.controls.read();
    this.controls.labelSliders(cuts);
    this.shownTracks = this.byPt.filter((track) => passes(track, cuts));
    show(this.shown, `${counted(this.shownTracks.length, "track")} shown`);
    this.legend.hidden = cuts.byCollision;
    const collision = event.collisions?.find(({index}) => index === cuts.collision);
    show(
      this.collisionDetails,
      collision && [html("h3", {}, `Collision ${collision.index}`), table(collisionRows(collision, event))],
    );
    for (const view of this.views) view.setScene({...cuts, event, tracks: this.shownTracks});
    this.showTrack();
    if (cuts.collision !== null) this.onSelect();
  }

  select(track) {
    this.number.value = track?.index ?? "";
    this.showTrack();
  }

  /** That of the number in the field, if the cuts let it be seen. */
  showTrack() {
    const {value, valueAsNumber: number, validity} = this.number;
    const track = this.shownTracks.find(({index}) => index === number);
    for (const view of this.views) view.select(track);
    this.aside.classList.toggle("chosen", track !== undefined);
    if (track) {
      const note = hint("At the first cluster. Clusters that the fit rejected are pink.");
      show(this.details, table(trackRows(track, this.event)), note);
      this.onSelect();
    } else if (value !== "" || validity.badInput) {
      show(this.details, html("p", {class: "warn hint"}, describeAbsence(number, this.event)));
    } else {
      const zoom = "Drag to pan. To zoom, pinch or turn the wheel, with Ctrl if the page scrolls.";
      const click = this.event.tracks.length > 0 ? ["Click a track for its parameters."] : [];
      show(this.details, [...click, zoom, ...describeGreyClusters(this.event)].map(hint));
    }
  }
}

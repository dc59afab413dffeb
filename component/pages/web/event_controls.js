// The controls above the views. They alone hold what is chosen, so they and the picture cannot disagree.

const PT_CUTS = [0, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10];
const ETA_CUTS = [0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 0.9, 1.2, 1.5, Infinity];

function collisionLabel({index, position, time, trackCount}, frame) {
  const place = `${frame ? `bin ${fixed(time, 1)}, ` : ""}z = ${fixed(position[2], 2, " cm")}`;
  return `collision ${index}: ${place}, ${counted(trackCount, "track")}`;
}

class EventControls {
  /** `more` comes after the controls. */
  constructor(onChange, ...more) {
    const option = (value, text) => html("option", {value}, text);
    const toggle = (id, label, checked) => html("label", {}, control("input", {type: "checkbox", id, checked}), label);
    const slider = (id, label, cuts, value) =>
      html(
        "label",
        {},
        label,
        control("input", {type: "range", id, max: cuts.length - 1, value}),
        html("output", {id: `${id}Text`}),
      );
    this.node = html(
      "form",
      {class: "controls", input: onChange, change: onChange, submit: (submit) => submit.preventDefault()},
      toggle("lines", "tracks", true),
      toggle("trackClusters", "their clusters", true),
      toggle("freeClusters", "other clusters", true),
      control(
        "select",
        {id: "side", "aria-label": "Side"},
        option(0, "both sides"),
        option(1, "z > 0"),
        option(-1, "z < 0"),
      ),
      control("select", {id: "collision", "aria-label": "Collision"}),
      toggle("byCollision", "colour by collision", false),
      slider("minPt", "pt ≥", PT_CUTS, 0),
      slider("maxEta", "|η| ≤", ETA_CUTS, ETA_CUTS.length - 1),
      more,
    );
  }

  /** Hides what the event has no use for, and lists its collisions, with none chosen. */
  offer({detector, collisions, frame}) {
    const {side, collision, byCollision} = this.node.elements;
    side.hidden = detector.sides === 1;
    collision.hidden = byCollision.parentNode.hidden = collisions === null;
    collision.replaceChildren(
      html("option", {value: ""}, "all tracks"),
      ...(collisions ?? []).map((one) => html("option", {value: one.index}, collisionLabel(one, frame))),
      html("option", {value: -1}, "tracks of no collision"),
    );
  }

  clear() {
    this.node.reset();
  }

  /** `collision` is the one whose tracks are shown: -1 for the tracks of none, and null for all tracks. */
  read() {
    const {lines, trackClusters, freeClusters, side, collision, byCollision, minPt, maxEta} = this.node.elements;
    return {
      lines: lines.checked,
      trackClusters: trackClusters.checked,
      freeClusters: freeClusters.checked,
      side: side.hidden ? 0 : Number(side.value),
      collision: collision.value === "" ? null : Number(collision.value),
      byCollision: byCollision.checked && !collision.hidden,
      minPt: PT_CUTS[minPt.value],
      maxEta: ETA_CUTS[maxEta.value],
    };
  }

  labelSliders({minPt, maxEta}) {
    const {minPtText, maxEtaText} = this.node.elements;
    minPtText.value = minPt === 0 ? "any" : `${minPt} GeV`;
    maxEtaText.value = maxEta === Infinity ? "any" : maxEta;
  }
}

/** Whether the cuts let anything of the track be seen. */
const passes = ({pt, eta, first, last, collision, from, to}, cuts) =>
  (cuts.lines || (cuts.trackClusters && to > from)) &&
  !(pt < cuts.minPt) &&
  !(Math.abs(eta) > cuts.maxEta) &&
  !(cuts.side * first.z < 0 && cuts.side * last.z < 0) &&
  (cuts.collision ?? collision) === collision;

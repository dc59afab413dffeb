// One projection of an event, with zoom and pan. Each frame shows the last finished picture, moved and stretched to
// the camera, and spends a few milliseconds on the next: so a frame takes as long on any event.

const DRAW_MS_PER_FRAME = 5;
const MAX_ZOOM = 400;
/** CSS pixels. */
const PICK_DISTANCE = 8;
/** Radians. */
const ARC_STEP = 0.01;

/** `across` and `up` index x, y, z. `middle` is the value of `across` at the picture's middle. */
const END_VIEW = {
  title: "End:  x →  y ↑",
  across: 0,
  up: 1,
  middle: () => 0,
  halfSize: ({outerX, slicesPerSide, circular}) =>
    Array(2).fill(outerX / (circular ? 1 : Math.cos(Math.PI / slicesPerSide)) + 16),
  outline({innerX, outerX, slicesPerSide, sides, startAngle, circular}, side) {
    const width = (2 * Math.PI) / slicesPerSide;
    const steps = circular ? Math.ceil(width / ARC_STEP) : 1;
    const at = (radius, slices) => [Math.cos, Math.sin].map((part) => radius * part(startAngle + slices * width));
    const cornerRadius = (x) => (circular ? x : x / Math.cos(width / 2));
    const row = (x, slice) => range(steps + 1).map((i) => at(cornerRadius(x), slice + i / steps));
    return {
      lines: range(slicesPerSide).map((i) => [...row(innerX, i).reverse(), ...row(outerX, i)]),
      labels: range(slicesPerSide).map((i) => [
        side < 0 && sides === 2 ? i + slicesPerSide : i,
        at(outerX * 1.045, i + 0.5),
      ]),
    };
  },
};
const SIDE_VIEW = {
  title: "Side:  z →  y ↑",
  across: 2,
  up: 1,
  middle: ({sides, driftLength}) => (sides === 2 ? 0 : driftLength / 2),
  halfSize: ({outerX, sides, driftLength}) => [sides === 2 ? driftLength + 10 : driftLength / 2 + 20, outerX + 16],
  outline({innerX, outerX, sides, driftLength: end}) {
    const planes = sides === 2 ? [-end, 0, end] : [0, end];
    return {
      lines: [
        ...[-outerX, -innerX, innerX, outerX].map((y) => [
          [planes[0], y],
          [end, y],
        ]),
        ...planes.map((z) => [
          [z, -outerX],
          [z, outerX],
        ]),
      ],
      labels: [],
    };
  },
};

class View {
  /** `onPick` gets the track under a click, or null. */
  constructor(kind, onPick) {
    this.kind = kind;
    this.canvas = html("canvas", {role: "img", "aria-label": kind.title, tabindex: 0});
    this.node = html("div", {class: "view"}, this.canvas);
    this.context = this.canvas.getContext("2d", {alpha: false});
    this.picture = html("canvas");
    this.camera = {x: 0, y: 0, zoom: 1};
    followGestures(this, onPick);
    new ResizeObserver(() => this.invalidate()).observe(this.node);
  }

  /** Whether the picture is up to date. */
  get settled() {
    return !this.frameAsked;
  }

  setScene(scene) {
    this.scene = scene;
    this.invalidate();
  }

  select(track) {
    const fine = PATH_TOLERANCE / 25;
    this.selected = track && {...track, path: pathOf(track, fine), stem: stemOf(track, fine)};
    this.askFrame();
  }

  reset() {
    this.camera = {x: 0, y: 0, zoom: 1};
    this.invalidate();
  }

  /** From cm to the canvas's pixels, of which `dots` make a CSS pixel. */
  projection() {
    const {
      canvas: {width, height},
      camera,
      kind: {across, up},
    } = this;
    const [halfWidth, halfHeight] = this.kind.halfSize(this.scene.event.detector);
    const scale = (camera.zoom * Math.min(width / halfWidth, height / halfHeight)) / 2;
    const dots = width / this.node.clientWidth;
    const left = width / 2 - scale * (camera.x + this.kind.middle(this.scene.event.detector));
    return {across, up, scale, dots, left, top: height / 2 + scale * camera.y};
  }

  /** By CSS pixels. */
  pan(right, down) {
    const {scale, dots} = this.projection();
    this.camera.x -= (right * dots) / scale;
    this.camera.y += (down * dots) / scale;
    this.invalidate();
  }

  /** About a point in CSS pixels. */
  zoom(factor, x = this.node.clientWidth / 2, y = this.node.clientHeight / 2) {
    const [right, down] = [x - this.node.clientWidth / 2, y - this.node.clientHeight / 2];
    this.pan(-right, -down);
    this.camera.zoom = clamp(this.camera.zoom * factor, 0.5, MAX_ZOOM);
    this.pan(right, down);
  }

  /** The shown track nearest to a point in CSS pixels; of equals, the one on top. */
  trackAt(x, y) {
    const {across, up, left, top, scale, dots} = this.projection();
    const [u, v] = [(x * dots - left) / scale, (top - y * dots) / scale];
    let nearest = null;
    let least = ((PICK_DISTANCE * dots) / scale) ** 2;
    for (const track of this.scene.tracks) {
      const {path} = track;
      for (let i = 3; i < path.length; i += 3) {
        const du = path[i - 3 + across] - path[i + across],
          dv = path[i - 3 + up] - path[i + up];
        const pu = u - path[i + across],
          pv = v - path[i + up];
        const share = clamp((pu * du + pv * dv) / (du * du + dv * dv), 0, 1);
        const squared = (pu - share * du) ** 2 + (pv - share * dv) ** 2;
        if (squared <= least) [nearest, least] = [track, squared];
      }
    }
    return nearest;
  }

  invalidate() {
    this.stale = true;
    this.askFrame();
  }

  askFrame() {
    if (!this.frameAsked) requestAnimationFrame(() => this.frame());
    this.frameAsked = true;
  }

  frame() {
    this.frameAsked = false;
    const dots = Math.min(devicePixelRatio, 2);
    const [width, height] = [this.node.clientWidth, this.node.clientHeight].map((size) => Math.round(size * dots));
    if (!this.scene || width === 0 || height === 0) return;
    if (width !== this.raster?.width || height !== this.raster?.height) {
      Object.assign(this.canvas, {width, height});
      Object.assign(this, {raster: new Raster(width, height), job: null, stale: true});
    }
    this.work();
    this.paint(this.projection());
    if (this.job || this.stale) this.askFrame();
  }

  // A picture that is under way is finished even if the camera moves, or else none would be during a long drag.
  work() {
    if (!this.job && this.stale) {
      const projection = this.projection();
      this.job = {projection, steps: this.raster.draw(this.scene, projection)};
      this.stale = false;
    }
    for (const end = performance.now() + DRAW_MS_PER_FRAME; this.job && performance.now() < end;) {
      if (!this.job.steps.next().done) continue;
      const {width, height, image} = this.raster;
      if (width !== this.picture.width || height !== this.picture.height) Object.assign(this.picture, {width, height});
      this.picture.getContext("2d", {alpha: false}).putImageData(image, 0, 0);
      this.pictured = this.job.projection;
      this.job = null;
    }
  }

  paint(projection) {
    const {context, canvas, picture, pictured} = this;
    const {left, top, scale, dots} = projection;
    context.resetTransform();
    context.fillStyle = cssColour(BACKGROUND);
    context.fillRect(0, 0, canvas.width, canvas.height);
    if (pictured) {
      const stretch = scale / pictured.scale;
      context.imageSmoothingEnabled = false;
      context.globalAlpha = this.selected ? 0.4 : 1;
      context.drawImage(
        picture,
        left - stretch * pictured.left,
        top - stretch * pictured.top,
        stretch * picture.width,
        stretch * picture.height,
      );
      context.globalAlpha = 1;
    }
    context.scale(dots, dots);
    const toScreen = ([u, v]) => [(left + scale * u) / dots, (top - scale * v) / dots];
    this.paintDetector(toScreen);
    if (this.selected) this.paintSelected(toScreen, scale / dots);
    this.paintCollisions(toScreen);
    this.paintCaptions(scale / dots);
  }

  stroke(lines, colour, lineWidth) {
    const {context} = this;
    Object.assign(context, {strokeStyle: colour, lineWidth});
    context.beginPath();
    for (const line of lines)
      line.forEach((point, i) => (i === 0 ? context.moveTo(...point) : context.lineTo(...point)));
    context.stroke();
  }

  paintDetector(toScreen) {
    const {lines, labels} = this.kind.outline(this.scene.event.detector, this.scene.side);
    this.stroke(
      lines.map((line) => line.map(toScreen)),
      "rgba(150, 165, 190, 0.35)",
      1,
    );
    Object.assign(this.context, {
      font: "11px system-ui, sans-serif",
      textAlign: "center",
      textBaseline: "middle",
      fillStyle: "#94a0b3",
    });
    for (const [text, point] of labels) this.context.fillText(text, ...toScreen(point));
  }

  paintSelected(toScreen, pixelsPerCm) {
    const {
      context,
      selected: {path, stem, from, to},
      kind: {across, up},
    } = this;
    const {xyz, flags, cmPerUnit} = this.scene.event.clusters;
    const onScreen = (line) => range(line.length / 3).map((i) => toScreen([line[3 * i + across], line[3 * i + up]]));
    this.stroke([onScreen(path)], "#fff", 1.5);
    this.stroke([onScreen(stem)], "rgba(255, 255, 255, 0.6)", 1);
    const size = clamp(pixelsPerCm / 2, 2, 6);
    for (let i = from; i < to; ++i) {
      const [x, y] = toScreen([xyz[3 * i + across] * cmPerUnit, xyz[3 * i + up] * cmPerUnit]);
      context.fillStyle = flags[i] & CLUSTER_USED ? "#fff" : "#ff4fd8";
      context.fillRect(x - size / 2, y - size / 2, size, size);
    }
  }

  /** Rings, numbered where there is room. The end view has them all in one place. */
  paintCollisions(toScreen) {
    const {context, kind, scene} = this;
    let lastLabel = -Infinity;
    const byZ = [...(scene.event.collisions ?? [])].sort((a, b) => a.position[2] - b.position[2]);
    byZ.forEach(({position, index}) => {
      const [x, y] = toScreen([position[kind.across], position[kind.up]]);
      context.beginPath();
      context.arc(x, y, index === scene.collision ? 6 : 4, 0, 2 * Math.PI);
      context.fillStyle = cssColour(scene.byCollision ? collisionColour(index) : BACKGROUND);
      Object.assign(context, {strokeStyle: "#fff", lineWidth: 1.5});
      context.fill();
      context.stroke();
      if (kind !== SIDE_VIEW || x - lastLabel < 8 + 8 * String(index).length) return;
      context.fillStyle = "#fff";
      context.fillText(index, x, y - 13);
      lastLabel = x;
    });
  }

  paintCaptions(pixelsPerCm) {
    const {context} = this;
    const bottom = this.node.clientHeight - 14;
    const cm = [500, 200, 100, 50, 20, 10, 5, 2, 1, 0.5, 0.2].find((length) => length * pixelsPerCm <= 90) ?? 0.1;
    Object.assign(context, {font: "12px system-ui, sans-serif", textAlign: "left"});
    for (const [text, y, more] of [
      [this.kind.title, 14, 0],
      [`${cm} cm`, bottom, cm * pixelsPerCm + 8],
    ]) {
      context.fillStyle = "rgba(11, 14, 20, 0.8)";
      context.fillRect(4, y - 10, context.measureText(text).width + more + 12, 20);
      context.fillStyle = "#e4e8ef";
      context.fillText(text, 10 + more, y);
    }
    this.stroke(
      [
        [
          [10, bottom],
          [10 + cm * pixelsPerCm, bottom],
        ],
      ],
      "#e4e8ef",
      2,
    );
  }
}

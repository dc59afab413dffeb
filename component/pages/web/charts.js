// Charts in SVG. An axis is {label, from, to, log}, with perhaps its own `ticks`, and `text` to write one.
// One that `counts` has whole ticks.

const SERIES_COLOURS = ["var(--first)", "var(--second)", "var(--third)"];
const HEAT_COLOURS = [
  [40, 40, 130],
  [35, 115, 200],
  [35, 185, 165],
  [165, 215, 60],
  [255, 235, 70],
];

/** In the units of a chart's picture, which are about a CSS pixel. */
const CHART_WIDTH = {plain: 420, wide: 1290};
const MIN_TICK_DISTANCE = 20;
const DIGIT_WIDTH = 7;

/** A wide chart is laid out for the page's width, so that its text keeps its size. */
const wideChartWidth = () => clamp(document.body.clientWidth - 62, CHART_WIDTH.plain, CHART_WIDTH.wide);

function ticksOf({from, to, log, ticks, counts}) {
  if (ticks) return ticks;
  const inside = (value) => value >= from - 1e-9 * Math.abs(from) && value <= to + 1e-9 * Math.abs(to);
  if (log) {
    const lowest = Math.floor(Math.log10(from));
    const decades = range(Math.ceil(Math.log10(to)) - lowest + 1).map((i) => 10 ** (lowest + i));
    const steps = to / from > 2000 ? [1] : to / from > 8 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
    return decades.flatMap((decade) => steps.map((step) => step * decade)).filter(inside);
  }
  const decade = 10 ** Math.floor(Math.log10((to - from) / 7));
  const finest = decade * [1, 2, 5, 10].find((factor) => (to - from) / (factor * decade) <= 7);
  const step = counts ? Math.max(finest, 1) : finest;
  return range(9)
    .map((i) => (Math.ceil(from / step - 1e-9) + i) * step)
    .filter(inside);
}

/** Where `value` lies along the axis, from 0 to 1, and the reverse. */
const shareOf = ({from, to, log}, value) =>
  log ? Math.log(value / from) / Math.log(to / from) : (value - from) / (to - from);
const valueAt = ({from, to, log}, share) => (log ? from * (to / from) ** share : from + (to - from) * share);
const edgesOf = (axis) => range(axis.bins + 1).map((i) => valueAt(axis, i / axis.bins));

/** Gives the axis the ends that it lacks, so that it holds `values`. */
function fitted(axis, values) {
  const finite = values.filter(Number.isFinite);
  const top = Math.max(...finite, 0) || 1;
  return axis.log ? {from: 0.7, to: Math.max(top * 1.6, 10), ...axis} : {from: 0, to: top * 1.08, ...axis};
}

/** A line that tells the spot nearest to the pointer, or the one that the arrow keys reach. A spot is {x, y, text}. */
function readout(picture, spots) {
  const line = html("p", {class: "readout", "aria-live": "polite"});
  const ring = svg("circle", {class: "ring", r: 5, visibility: "hidden"});
  let current = -1;
  const tell = (index) => {
    const spot = spots[(current = index)];
    fill(ring, spot ? {cx: spot.x, cy: spot.y, visibility: "visible"} : {visibility: "hidden"}, []);
    line.textContent = spot?.text ?? "";
  };
  const point = ({clientX, clientY}) => {
    const at = new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM().inverse());
    const distances = spots.map(({x, y}) => Math.hypot(x - at.x, y - at.y));
    tell(distances.indexOf(Math.min(...distances)));
  };
  const keydown = (key) => {
    const index = {ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: spots.length - 1}[key.key];
    if (index === undefined || key.altKey) return;
    key.preventDefault();
    tell(clamp(index, 0, spots.length - 1));
  };
  const focus = () => tell(Math.max(current, 0));
  const clear = () => tell(-1);
  const listeners = {pointermove: point, pointerdown: point, pointerleave: clear, keydown, focus, blur: clear};
  fill(picture, {tabindex: 0, ...listeners}, [ring]);
  return line;
}

/**
 * `draw(px, py, spots)` gives the marks, from functions that place a value; null if there is nothing to show. It may
 * add to the spots of the chart's readout.
 */
function chart({title, caption, legend = [], x, y, wide, height = 250, right = 12}, draw) {
  const yText = y.text ?? brief;
  const left = 28 + DIGIT_WIDTH * Math.max(4, ...ticksOf(y).map((tick) => String(yText(tick)).length));
  const [width, top, bottom] = [wide ? wideChartWidth() : CHART_WIDTH.plain, 8, height - 38];
  const px = (value) => left + (width - right - left) * clamp(shareOf(x, value), 0, 1);
  const py = (value) => bottom - (bottom - top) * clamp(shareOf(y, value), 0, 1);
  const [middleX, middleY] = [(left + width - right) / 2, (top + bottom) / 2];
  const tickStep = Math.ceil((ticksOf(x).length * MIN_TICK_DISTANCE) / (width - right - left));
  const xTicks = ticksOf(x).filter((_, i) => i % tickStep === 0);
  const spots = [];
  const picture = svg(
    "svg",
    {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title},
    xTicks.map((tick) => [
      svg("line", {class: "rule", x1: px(tick), x2: px(tick), y1: top, y2: bottom + 4}),
      svg("text", {x: px(tick), y: bottom + 16}, (x.text ?? brief)(tick)),
    ]),
    ticksOf(y).map((tick) => [
      svg("line", {class: "rule", x1: left - 4, x2: width - right, y1: py(tick), y2: py(tick)}),
      svg("text", {class: "end", x: left - 7, y: py(tick) + 4}, yText(tick)),
    ]),
    draw(px, py, spots) ?? svg("text", {class: "axis", x: middleX, y: middleY}, "nothing to show"),
    svg("rect", {class: "frame", x: left, y: top, width: width - right - left, height: bottom - top}),
    svg("text", {class: "axis", x: middleX, y: height - 5}, x.label),
    svg("text", {class: "axis", transform: `translate(11 ${middleY}) rotate(-90)`}, y.label),
  );
  return html(
    "figure",
    {class: wide ? "card wide" : "card"},
    html("h3", {}, title),
    html(
      "div",
      {class: "legend"},
      legend.map(([name, colour]) => html("span", {style: `color: ${colour}`}, `● ${name}`)),
    ),
    picture,
    spots.length > 0 && readout(picture, spots),
    caption && html("figcaption", {}, caption),
  );
}

const legendOf = (series) => series.filter(({name}) => name).map(({name}, i) => [name, SERIES_COLOURS[i]]);

/** A gap is left at a y that is not finite. */
function polyline(points, px, py, colour) {
  const d = points
    .map(([x, y], i) =>
      Number.isFinite(y) ? `${Number.isFinite(points[i - 1]?.[1]) ? "L" : "M"}${px(x)} ${py(y)}h0` : "",
    )
    .join("");
  return svg("path", {d, style: `fill: none; stroke: ${colour}; stroke-width: 1.6; stroke-linecap: round`});
}

/** A series is {name, points: [[x, y]]}. */
function lineChart(options, series) {
  const y = fitted(
    options.y,
    series.flatMap(({points}) => points.map((point) => point[1])),
  );
  return chart({...options, y, legend: legendOf(series)}, (px, py) =>
    series.map(({points}, i) => polyline(points, px, py, SERIES_COLOURS[i])),
  );
}

/** A series is {name, points: [{from, to, value, low, high, entries}]}. */
function pointChart(options, series) {
  const all = series.flatMap(({points}) => points);
  const y = fitted(
    options.y,
    all.map(({value, high}) => Math.min(high, 1.5 * value || high)),
  );
  return chart({...options, y, legend: legendOf(series)}, (px, py, spots) => {
    const [bins, marks] = [[], []];
    series.forEach(({name, points}, i) => {
      const style = `stroke: ${SERIES_COLOURS[i]}; fill: ${SERIES_COLOURS[i]}`;
      for (const {from, to, value, low, high, entries} of points) {
        // The series share a bin's width, so that equal values do not cover one another.
        const room = (px(to) - px(from)) / series.length;
        const x = px(from) + (i + 0.5) * room;
        const text = `${brief(from)} to ${brief(to)}: ${fixed(value, 3)}, of ${whole(entries)}`;
        spots.push({x, y: py(value), text: name ? `${name}, ${text}` : text});
        bins.push(svg("path", {d: `M${px(from)} ${py(value)}H${px(to)}`, style, opacity: 1 / series.length}));
        marks.push(
          svg("path", {d: `M${x} ${py(low)}V${py(high)}`, style}),
          svg("circle", {"data-series": name, cx: x, cy: py(value), r: clamp(room / 2 - 0.5, 0.5, 2.3), style}),
        );
      }
    });
    return marks.length === 0 ? null : [bins, marks];
  });
}

/** As pointChart, for values of either sign. */
function shiftChart(options, series) {
  const reach = 1.1 * Math.max(0, ...series.flatMap(({points}) => points.flatMap(({low, high}) => [-low, high]))) || 1;
  return pointChart({...options, y: {from: -reach, to: reach, ...options.y}}, series);
}

/** A histogram of pulls, beside a unit Gaussian. */
function pullChart(name, width, histogram, label = "(fitted − true) / σ", of = "tracks") {
  const {x, counts, outside} = histogram;
  const height = ((sum(counts) + outside) * (x.to - x.from)) / x.bins / Math.sqrt(2 * Math.PI);
  return histogramChart(
    {
      title: `Pull of ${name}: width ${fixed(width, 2)}`,
      x: {label},
      y: {label: of},
      legend: [["unit Gaussian", "var(--second)"]],
      curve: (pull) => height * Math.exp((-pull * pull) / 2),
    },
    histogram,
  );
}

/** `curve` is a function to draw over the counts. */
function histogramChart({curve, caption, ...options}, {x: axis, counts, outside}) {
  const edges = edgesOf(axis);
  const smooth = curve ? edgesOf({...axis, bins: 100}).map((x) => [x, curve(x)]) : [];
  const y = fitted({label: "tracks", counts: true, ...options.y}, [...counts, ...smooth.map((point) => point[1])]);
  const note = [caption, outside > 0 && `Not shown: ${whole(outside)} of ${whole(sum(counts) + outside)}.`];
  const x = {...axis, ...options.x};
  return chart({...options, x, y, caption: note.filter(Boolean).join(" ")}, (px, py, spots) => {
    if (sum(counts) === 0) return null;
    counts.forEach((count, i) => {
      const text = `${brief(edges[i])} to ${brief(edges[i + 1])}: ${whole(count)}`;
      spots.push({x: (px(edges[i]) + px(edges[i + 1])) / 2, y: py(count), text});
    });
    const steps = counts.map((count, i) => `V${py(count)}H${px(edges[i + 1])}`).join("");
    return [
      svg("path", {
        d: `M${px(edges[0])} ${py(0)}${steps}V${py(0)}`,
        style: "stroke: var(--first); fill: var(--first); fill-opacity: 0.2",
      }),
      polyline(smooth, px, py, "var(--second)"),
    ];
  });
}

/** `colourOf(column, row)` gives [r, g, b], or null to leave the cell blank. Row 0 is at the bottom. */
function cellImage(columns, rows, colourOf, box) {
  const image = new ImageData(columns, rows);
  for (let row = 0; row < rows; ++row) {
    for (let column = 0; column < columns; ++column) {
      const colour = colourOf(column, row);
      if (colour) image.data.set([...colour, 255], 4 * ((rows - 1 - row) * columns + column));
    }
  }
  const canvas = html("canvas", {width: columns, height: rows});
  canvas.getContext("2d").putImageData(image, 0, 0);
  return svg("image", {href: canvas.toDataURL(), preserveAspectRatio: "none", ...box});
}

/** `counts` run along x first. Those that are 0 or NaN are left blank, unless `z.colours` is given. */
function heatChart(options, {x, y, counts}) {
  const most = counts.reduce((top, count) => (count > top ? count : top), 0);
  const z = {from: options.z?.log ? 1 : 0, to: Math.max(most, 2), ...options.z};
  const stops = z.colours ?? HEAT_COLOURS;
  return chart({...options, x: {...x, ...options.x}, y: {...y, ...options.y}, right: 56}, (px, py) => {
    if (most === 0) return null;
    const box = {x: px(x.from), y: py(y.to), width: px(x.to) - px(x.from), height: py(y.from) - py(y.to)};
    const colourOf = (column, row) => {
      const count = counts[row * x.bins + column];
      return count > 0 || (z.colours && count === 0) ? colourAt(stops, shareOf(z, count)) : null;
    };
    const bar = {...box, x: box.x + box.width + 8, width: 10};
    return [
      cellImage(x.bins, y.bins, colourOf, box),
      cellImage(1, 64, (_, row) => colourAt(stops, row / 63), bar),
      ticksOf(z).map((tick) =>
        svg(
          "text",
          {x: bar.x + 14, y: bar.y + bar.height * (1 - shareOf(z, tick)) + 4, style: "text-anchor: start"},
          brief(tick),
        ),
      ),
    ];
  });
}

// Elements and numbers. Strings become text nodes, so nothing that a user or a peer wrote is ever read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** An attribute that is a function listens for the event of its name. Children that are false or null are left out. */
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** After Back or a reload, browsers would restore what a control held, and tell the page nothing of it. */
const control = (tag, attributes, ...children) => html(tag, {autocomplete: "off", ...attributes}, ...children);

/** Leaves the node alone if nothing has changed, so that text can be selected on a page that refreshes. */
function show(node, ...children) {
  const wanted = fill(node.cloneNode(), {}, children);
  if (!wanted.isEqualNode(node)) node.replaceChildren(...wanted.childNodes);
}

const pageData = () => JSON.parse(document.getElementById("data").textContent);
const range = (count) => Array.from({length: count}, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

const signed = (text) => text.replace("-", "−");
const fixed = (value, decimals, unit = "") => (Number.isFinite(value) ? signed(value.toFixed(decimals)) + unit : "–");
const whole = (value) => (Number.isFinite(value) ? signed(Math.round(value).toLocaleString("en")) : "–");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Three digits at most: 0.0123, 12.3, 12.3k. */
function brief(value) {
  if (!Number.isFinite(value)) return "–";
  const [size, letter] = [
    [1e9, "G"],
    [1e6, "M"],
    [1e4, "k"],
  ].find(([from]) => Math.abs(value) >= from) ?? [1, ""];
  return signed(String(Number((value / (letter === "k" ? 1e3 : size)).toPrecision(3)))) + letter;
}

/** `stops` are [r, g, b] at equal steps, and `share` goes from 0 to 1. */
function colourAt(stops, share) {
  const position = clamp(share, 0, 1) * (stops.length - 1);
  const below = Math.min(Math.floor(position), stops.length - 2);
  return stops[below].map((from, i) => Math.round(from + (stops[below + 1][i] - from) * (position - below)));
}
const cssColour = (rgb) => `rgb(${rgb.join(",")})`;

const tile = (label, value, mood) =>
  html("div", {class: "card"}, html("span", {}, label), html("b", {class: mood}, value));
const notice = (mood, text) => html("p", {class: `notice ${mood}`}, text);
/** A row is its heading and then its cells. */
const table = (rows) =>
  html(
    "table",
    {},
    rows.map(([heading, ...cells]) =>
      html(
        "tr",
        {},
        html("th", {}, heading),
        cells.map((cell) => html("td", {}, cell)),
      ),
    ),
  );
const section = (title, ...cards) => [html("h2", {}, title), html("div", {class: "grid"}, cards)];

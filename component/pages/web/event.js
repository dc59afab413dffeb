// An event, unpacked from what event_json.cpp writes. Units are cm, GeV, tesla, radians and time bins.
// Positions are global.

const GEV_PER_TESLA_CM = 0.00299792458;
const TRACK_FLAGS = [
  "momentum not measured",
  "looper",
  "crosses the central electrode",
  "split at a kink",
  "cut by the frame",
];
const CLUSTER_USED = 1;
const VALUES_PER_TRACK = 42;
/** How far a path's straight pieces may lie from the curve. */
const PATH_TOLERANCE = 0.05;
const MAX_STEPS = 4000;

const wrap = (angle) => angle - 2 * Math.PI * Math.round(angle / (2 * Math.PI));

function unpack(base64, Type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

function readHelix([alpha, x, y, z, sinPhi, tanLambda, qOverPt], bz) {
  const [cos, sin] = [Math.cos(alpha), Math.sin(alpha)];
  return {
    x: x * cos - y * sin,
    y: x * sin + y * cos,
    z,
    sinPhi,
    tanLambda,
    qOverPt,
    phi: alpha + Math.asin(sinPhi),
    curvature: -GEV_PER_TESLA_CM * bz * qOverPt,
  };
}

/** A result of an earlier release has no `beam`, `mass` or `collision`. */
function readTrack(values, bz, hasBeam) {
  const [y, z, sinPhi, tanLambda, qOverPt, chi2, ndf, clusters, flags, dcaXy, dcaZ, deDx] = values.subarray(21);
  const [sigmaDcaXy, sigmaDcaZ, mass, charge, collision, time, sigmaTime, earliest, latest] = values.subarray(33);
  const chargeNumber = hasBeam ? charge : 1;
  const first = readHelix(values.subarray(0, 7), bz);
  return {
    first,
    last: readHelix(values.subarray(7, 14), bz),
    sigma: {y, z, sinPhi, tanLambda, qOverPt},
    chi2,
    ndf,
    clusters,
    flags,
    dcaXy,
    dcaZ,
    deDx,
    ...(hasBeam && {beam: readHelix(values.subarray(14, 21), bz), sigmaDcaXy, sigmaDcaZ, mass, collision}),
    chargeNumber,
    time,
    sigmaTime,
    earliest,
    latest,
    pt: flags & 1 ? NaN : chargeNumber / Math.abs(first.qOverPt),
    eta: Math.asinh(first.tanLambda),
  };
}

/** The angle through which the track turns. Its ends leave whole turns open; their distance in z settles that. */
function turnOf({first, last, flags, clusters}) {
  const least = wrap(last.phi - first.phi);
  const sense = Math.sign(first.curvature);
  if (!(flags & 2) && (least * sense > 0 || Math.abs(least) < Math.PI / 2)) return least;
  const byZ = Math.abs(((last.z - first.z) * (first.curvature + last.curvature)) / (first.tanLambda + last.tanLambda));
  const turns = clamp(Math.round((byZ - least * sense) / (2 * Math.PI)) || 0, 0, (clusters / 8) | 0);
  return least + sense * 2 * Math.PI * Math.max(turns, least * sense < 0 ? 1 : 0);
}

/** x, y, z, x, y, z...: the helix at the first cluster, fading into that at the last, since tracks lose energy. */
function pathOf(track, tolerance = PATH_TOLERANCE) {
  const {first, last} = track;
  const turn = turnOf(track);
  const chord = Math.hypot(last.x - first.x, last.y - first.y);
  const sinc = (angle) => (angle === 0 ? 1 : Math.sin(angle) / angle);
  // A stiff track's turn over its curvature is mostly noise; a curled one's chord says nothing.
  const lengthBy = (end) => (Math.abs(turn) < Math.PI / 2 ? chord / sinc(turn / 2) : Math.abs(turn / end.curvature));
  const [forward, backward] = [lengthBy(first), lengthBy(last)];
  const steps = clamp(Math.ceil(Math.sqrt((forward * Math.abs(turn)) / (8 * tolerance))) || 0, 4, MAX_STEPS);
  const path = new Float32Array(3 * (steps + 1));
  for (let i = 0; i <= steps; ++i) {
    const done = i / steps;
    const left = 1 - done;
    const halfOut = (first.curvature * forward * done) / 2;
    const halfBack = (last.curvature * backward * left) / 2;
    const out = forward * done * sinc(halfOut);
    const back = backward * left * sinc(halfBack);
    path[3 * i] =
      left * (first.x + out * Math.cos(first.phi + halfOut)) + done * (last.x - back * Math.cos(last.phi - halfBack));
    path[3 * i + 1] =
      left * (first.y + out * Math.sin(first.phi + halfOut)) + done * (last.y - back * Math.sin(last.phi - halfBack));
    path[3 * i + 2] = left * first.z + done * last.z;
  }
  return path;
}

/** The way from the beam line to the first cluster, for a track that has a collision; otherwise an empty path. */
const stemOf = ({beam, first, collision}, tolerance) =>
  collision >= 0 ? pathOf({first: beam, last: first, flags: 0, clusters: 0}, tolerance) : new Float32Array();

/** A track's clusters are those from its `from` up to its `to`, and those from `firstFree` on have no track. */
function readEvent(data) {
  const values = unpack(data.tracks, Float32Array);
  const ends = unpack(data.clusters.trackEnds, Uint32Array);
  const numbers = unpack(data.trackNumbers, Uint32Array);
  const tracks = range(ends.length).map((i) => {
    const own = values.subarray(i * VALUES_PER_TRACK, (i + 1) * VALUES_PER_TRACK);
    const track = readTrack(own, data.bz ?? 0, data.collisions !== null);
    return Object.assign(track, {index: numbers[i], from: ends[i - 1] ?? 0, to: ends[i], path: pathOf(track)});
  });
  const clusters = {
    ...data.clusters,
    xyz: unpack(data.clusters.xyz, Int16Array),
    flags: unpack(data.clusters.flags, Uint8Array),
    firstFree: ends.at(-1) ?? 0,
  };
  return {...data, tracks, clusters};
}

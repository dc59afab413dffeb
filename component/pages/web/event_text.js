// What the display says of an event, a collision and a track.

/** To the second digit of the error. */
function withError(value, error, unit = "") {
  const decimals = error > 0 ? clamp(1 - Math.floor(Math.log10(error)), 0, 6) : 3;
  return `${fixed(value, decimals)} ± ${fixed(error, decimals)}${unit}`;
}

function trackRows(track, {clusters: {flags}, frame}) {
  const {first, beam, sigma, pt, eta, chargeNumber} = track;
  const used = flags.subarray(track.from, track.to).filter((flag) => flag & CLUSTER_USED).length;
  const momentum = [
    ["pt", withError(pt, (sigma.qOverPt * pt * pt) / chargeNumber, " GeV")],
    ["p", fixed(pt * Math.cosh(eta), 3, " GeV")],
    ["charge", (first.qOverPt > 0 ? "+" : "−") + (chargeNumber > 1 ? chargeNumber : "")],
    ...(beam ? [["pt at the beam", fixed(chargeNumber / Math.abs(beam.qOverPt), 3, " GeV")]] : []),
  ];
  const times = [
    ["time", withError(track.time, track.sigmaTime, " bins")],
    ["may be from", `${fixed(track.earliest, 1)} to ${fixed(track.latest, 1)}`],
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
    ["DCA xy", beam ? withError(track.dcaXy, track.sigmaDcaXy, " cm") : fixed(track.dcaXy, 2, " cm")],
    ["DCA z", beam ? withError(track.dcaZ, track.sigmaDcaZ, " cm") : fixed(track.dcaZ, 2, " cm")],
    ...(beam ? [["collision", track.collision < 0 ? "none" : track.collision]] : []),
    ...(frame ? times : []),
    ["dE/dx", brief(track.deDx)],
    ...(beam ? [["fitted as", fixed(track.mass, 3, " GeV")]] : []),
    ["flags", TRACK_FLAGS.filter((_, bit) => (track.flags >> bit) & 1).join(", ") || "none"],
  ];
}

function collisionRows({position, sigma, chi2, ndf, trackCount, time, sigmaTime}, {frame}) {
  return [
    ...["x", "y", "z"].map((name, i) => [name, withError(position[i], sigma[i], " cm")]),
    ...(frame ? [["time", withError(time, sigmaTime, " bins")]] : []),
    ["tracks", whole(trackCount)],
    ["χ² / ndf", `${fixed(chi2, 1)} / ${ndf}`],
  ];
}

function describeFrame({bins, from, to, collision}) {
  const part = collision === null ? `the tracks of bins ${whole(from)} to ${whole(to)}` : `collision ${collision}`;
  return `a time frame of ${counted(bins, "bin")}, showing ${part}`;
}

function describeEvent({run, number, detector, bz, clusterCount, trackCount, collisions, collisionCount, frame}) {
  return [
    `Run ${run}, event ${number}`,
    detector.name,
    bz !== null && `${brief(bz)} T`,
    clusterCount === null ? "carries no clusters" : counted(clusterCount, "cluster"),
    trackCount === null ? "carries no tracks" : counted(trackCount, "track"),
    collisions && counted(collisionCount, "collision"),
    frame && describeFrame(frame),
  ]
    .filter(Boolean)
    .join(" · ");
}

function eventWarnings({troubles, every, clusters, clusterCount, lacksClusterLists}) {
  const unmatched = "so clusters are not matched to tracks.";
  return [
    troubles,
    every > 1 && `One in ${every} of the tracks and clusters is drawn.`,
    clusters.idsRepeat && `Cluster ids repeat, ${unmatched}`,
    clusterCount > 0 && lacksClusterLists && `The result carries no cluster_lists, ${unmatched}`,
    clusters.outOfRange > 0 && `Out of range, and not drawn: ${counted(clusters.outOfRange, "cluster")}.`,
  ];
}

function describeGreyClusters({clusterCount, trackCount, lacksClusterLists, clusters, frame}) {
  const areMatched = trackCount !== null && !lacksClusterLists && !clusters.idsRepeat;
  return [
    clusterCount > 0 && areMatched && "Grey clusters are on no track.",
    clusterCount > 0 && frame && `Grey clusters are drawn as if made at bin ${fixed(frame.freeTime, 1)}.`,
  ];
}

/** Why the track of this number is not to be seen. */
function describeAbsence(number, {tracks, trackCount}) {
  if (tracks.some(({index}) => index === number)) return `Track ${number} is hidden by the cuts.`;
  if (Number.isInteger(number) && number >= 0 && number < trackCount) return `Track ${number} is not on this page.`;
  return `There is no such track. ${trackCount > 0 ? `They go from 0 to ${trackCount - 1}.` : "The event has none."}`;
}

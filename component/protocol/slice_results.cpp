#include "component/protocol/slice_results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "component/protocol/refusal.hpp"

namespace tpctrack {
namespace {

/// Parsed, it may take 30 times as much. It has room for the most blocks that an event can lack.
constexpr std::size_t kMaxSummaryBytes = 1U << 20U;

void addTroubles(const v1::Summary& from, v1::Summary& to) {
  constexpr unsigned kLasting =
      v1::EVENT_FLAG_INCOMPLETE | v1::EVENT_FLAG_REFUSED_INPUT | v1::EVENT_FLAG_EXCEEDED_LIMITS;
  to.set_flags(to.flags() | (from.flags() & kLasting));
  to.set_failed_fits(to.failed_fits() + from.failed_fits());
  to.set_refusal_count(to.refusal_count() + from.refusal_count());
  for (const std::string& suspicion : from.suspicions()) addSuspicion(suspicion, to);
  to.mutable_missing()->MergeFrom(from.missing());
  to.mutable_exceeded_limits()->MergeFrom(from.exceeded_limits());
  for (const v1::Refusal& refusal : from.refusals()) {
    if (to.refusals_size() < kMaxListedRefusals) *to.add_refusals() = refusal;
  }
}

}  // namespace

std::optional<v1::Refusal> SliceResults::add(SliceSpan slices, const SliceResultFields& fields,
                                             std::uint64_t settingsHash, v1::Summary& summary) {
  covered_ |= slices.set();
  const auto refuse = [&](std::string_view cause, v1::RefusalReason reason = v1::REFUSAL_REASON_UNSUPPORTED) {
    return makeRefusal(reason, fmt::format("the result of {}: {}", slices.text(), cause));
  };
  if (fields.summary.size() > kMaxSummaryBytes) {
    return refuse(fmt::format("its summary is over {} bytes", kMaxSummaryBytes), v1::REFUSAL_REASON_TOO_LARGE);
  }
  v1::Summary theirs;
  if (fields.summary.empty() ||
      !theirs.ParseFromArray(fields.summary.data(), static_cast<int>(fields.summary.size()))) {
    return refuse("it has no valid summary", v1::REFUSAL_REASON_MALFORMED);
  }
  addTroubles(theirs, summary);
  if ((theirs.flags() & v1::EVENT_FLAG_NOT_TRACKED) != 0) return refuse("they were not tracked: " + theirs.error());
  if (theirs.settings_hash() != settingsHash) {
    return refuse(
        fmt::format("its settings hash is {:016x}, and the merger's is {:016x}", theirs.settings_hash(), settingsHash));
  }
  if (fields.sliceOutputs.empty()) return refuse("it carries no slice_outputs");
  if (theirs.clusters() > 0 && !fields.hasClusters) return refuse("it carries no clusters, which --keep-clusters adds");

  statedClusters_ = theirs.clusters();
  const std::size_t records = segments_.records.size();
  const std::size_t ids = segments_.clusterIds.size();
  try {
    SliceSet withOutput;
    for (const std::string_view bytes : fields.sliceOutputs) {
      const SliceSet added = append(bytes, slices).set();
      if ((withOutput & added).any()) throw std::runtime_error("its slice outputs overlap");
      withOutput |= added;
    }
  } catch (const std::runtime_error& fault) {
    segments_.records.resize(records);
    segments_.clusterIds.resize(ids);
    return refuse(fault.what(), v1::REFUSAL_REASON_MALFORMED);
  }
  return std::nullopt;
}

SliceSpan SliceResults::append(std::string_view bytes, SliceSpan slices) {
  v1::SliceOutput output;
  if (!output.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::runtime_error("its slice output is not a valid tpctrack.v1.SliceOutput");
  }
  if (!output.slice().empty() && output.cluster_id().empty()) throw std::runtime_error("it carries no cluster_lists");
  const SliceSpan own{output.first_slice(), output.last_slice()};
  const auto isInBoth = [&](std::uint32_t slice) { return slices.contains(slice) && own.contains(slice); };
  if (!std::ranges::all_of(output.slice(), isInBoth)) {
    throw std::runtime_error("it has a segment of another slice");
  }
  if (!isInBoth(own.first) || !isInBoth(own.last)) throw std::runtime_error("it has a slice output for " + own.text());
  appendSegments(output, segments_);
  return own;
}

std::size_t SliceResults::bytes() const {
  return segments_.records.capacity() * sizeof(Segment) + segments_.clusterIds.capacity() * sizeof(std::uint32_t);
}

}  // namespace tpctrack

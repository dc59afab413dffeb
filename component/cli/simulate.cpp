#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "component/cli/config_option.hpp"
#include "component/storage/input_writer.hpp"
#include "component/validation/simulation.hpp"

namespace tpctrack {
namespace {

constexpr double kMaxMultiplicity = 20000;
/// Collisions times their multiplicity, each unit of which leaves some 550 clusters in ALICE's TPC.
constexpr double kMaxEventMultiplicity = 40000;
constexpr double kMaxFrameMultiplicity = 200000;
constexpr int kMaxEventCollisions = 1000;

class Simulate : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("-o,--output", &output_, "The recording to write").valueName("FILE").required();
    arguments.option("--events", &events_, "How many events or time frames").valueName("N");
    arguments
        .option("--multiplicity", &multiplicity_, "Mean charged primaries per unit of eta: pp 7, central Pb-Pb 2000")
        .valueName("N")
        .range(0, kMaxMultiplicity);
    arguments.option("--bz", &bz_, "The field in tesla").valueName("T").range(-kMaxField, kMaxField);
    arguments.option("--seed", &seed_, "The same seed gives the same recording").valueName("N");
    arguments.option("--collisions", &collisions_, "Collisions in each event or time frame, each at a z of its own")
        .valueName("N")
        .range(1, 100000);
    arguments.option("--nuclei", &nucleusShare_, "The share of primaries that are deuterons or helium")
        .valueName("SHARE")
        .range(0, 1);
    arguments.option("--k0s", &k0s_, "Mean K0s of a collision, which all decay to two charged pions")
        .valueName("N")
        .range(0, 10000);
    arguments.option("--edge-pull", &edgePull_, "Crossings this far beyond a row's end give a cluster at the end")
        .valueName("CM")
        .range(0, 2);
    arguments.flag("--flag-clusters", &flagClusters_, "Flag pulled clusters as at an edge, and merged ones as split");
    arguments.flag("--clean", &clean_, "No inner material, decays, lost clusters, outliers, noise or merged clusters");
    arguments.flag("--no-truth", &noTruth_, "Leave the truth out");
    config_.declare(arguments);
    arguments.flag("--continuous", &continuous_, "Make time frames of continuous readout, by pad and time");
    arguments
        .option("--drift", &drift_, "The drift velocity, 0.516 in time frames; it makes events too by pad and time")
        .valueName("CM_PER_BIN");
    arguments.option("--rate", &rate_, "The collision rate in time frames; without it, 50")
        .valueName("KHZ")
        .range(1e-3, 1e5);
    arguments.option("--bin-ns", &binNs_, "A time bin's length, for --rate; without it, 200")
        .valueName("NS")
        .range(1, 1e4);
    arguments.flag("--cut-tracks", &cutTracks_, "As in a running TPC, a frame's start and end cut collisions' tracks");
  }

  [[nodiscard]] FrameOptions frameOptions() const {
    if (!continuous_ && (rate_ || binNs_ || cutTracks_)) {
      throw std::invalid_argument("--rate, --bin-ns and --cut-tracks go with --continuous");
    }
    constexpr double kKilohertzNanoseconds = 1e-6;
    return {static_cast<float>(drift_.value_or(FrameOptions().driftVelocity)),
            rate_.value_or(50) * binNs_.value_or(200) * kKilohertzNanoseconds, cutTracks_};
  }

  void checkSize(const FrameOptions& frame, const Detector& detector) const {
    if (!continuous_ && collisions_ > kMaxEventCollisions) {
      throw std::invalid_argument(
          fmt::format("--collisions is over {}, as only a time frame's may be", kMaxEventCollisions));
    }
    const double earlier = cutTracks_ ? frame.collisionsPerBin * detector.driftLength / frame.driftVelocity : 0;
    const double most = continuous_ ? kMaxFrameMultiplicity : kMaxEventMultiplicity;
    if ((collisions_ + earlier) * std::max(multiplicity_ + k0s_, 1.0) > most) {
      throw std::invalid_argument(fmt::format("--collisions{} times the sum of --multiplicity and --k0s is over {}",
                                              cutTracks_ ? ", with those before the frame," : "", most));
    }
  }

  [[nodiscard]] std::string details() const override {
    return R"(There are no hadronic interactions or delta rays, and the resolution is the one that the fit assumes, so
figures on these events are better than on real ones. The detector's material, maps and conditions
apply.

  primaries    Pions, kaons and protons within |eta| < 1.5, with a thermal pt spectrum and a hard tail.
               The vertex spreads by 5.5 cm in z.
  secondaries  A pair from a neutral kaon or a conversion for every ten primaries. Charged pions and
               kaons decay to muons.
  flight       Gaussian scattering and mean energy loss. A detector without cylinders gets a wall of 5%
               of a radiation length, which the tracker does not know of.
  clusters     3% are lost, and 1.5% have three times the error. Two within 2 pads and 1 cm in z merge.
               There is none at |tan(phi)| > 4.
  charge       mip_charge, or 50 if that is 0, scaled by Bethe's formula, with a Moyal tail.
  noise        3% of the clusters, and 150 more for each drift length.)";
  }

  void run() override {
    const Config config = config_.load();
    const auto bz = static_cast<float>(bz_);
    SimulationOptions options = clean_ ? SimulationOptions::clean(bz) : SimulationOptions{.bz = bz};
    options.multiplicity = multiplicity_;
    options.collisions = collisions_;
    options.nucleusShare = nucleusShare_;
    options.k0sPerCollision = k0s_;
    options.edgePull = edgePull_;
    options.flagClusters = flagClusters_;
    const FrameOptions frame = frameOptions();
    const bool byPads = continuous_ || drift_;
    const Readout triggered{frame.driftVelocity};
    if (const auto fault = findFault(triggered, config.detector); fault && byPads) {
      throw std::invalid_argument("--drift: " + *fault);
    }
    checkSize(frame, config.detector);
    // A frame that is too long is refused before the output is replaced.
    if (continuous_) frameBins(config.detector, options, frame);
    InputWriter writer(output_, "simulate", config, seed_);
    // An odd multiplier far from any power of two keeps the events of nearby seeds apart.
    constexpr std::uint64_t kSeedStride = 0x9E3779B97F4A7C15;
    for (std::uint64_t number = 0; number < events_; ++number) {
      const std::uint64_t seed = seed_ * kSeedStride + number;
      if (byPads) {
        SimulatedPads event = continuous_ ? simulateFrame(config.detector, options, frame, seed)
                                          : simulateTriggeredPads(config.detector, options, triggered, seed);
        writer.write(number, bz, event.readout, event.blocks(), noTruth_ ? nullptr : &event.truth);
      } else {
        const SimulatedEvent event = simulateCollision(config.detector, options, seed);
        writer.write(number, bz, event.blocks(), noTruth_ ? nullptr : &event.truth);
      }
    }
    writer.finish();
  }

  std::string output_;
  std::uint64_t events_ = 10;
  double multiplicity_ = SimulationOptions().multiplicity;
  double bz_ = SimulationOptions().bz;
  std::uint64_t seed_ = 1;
  int collisions_ = 1;
  double nucleusShare_ = 0;
  double k0s_ = 0;
  double edgePull_ = 0;
  bool flagClusters_ = false;
  bool clean_ = false;
  bool noTruth_ = false;
  ConfigOption config_;
  bool continuous_ = false;
  std::optional<double> drift_;
  std::optional<double> rate_;
  std::optional<double> binNs_;
  bool cutTracks_ = false;
};

const Registration kSimulate("simulate", "Make a recording of simulated events, with truth",
                             "tpctrack simulate --events 100 --multiplicity 50 -o events.tpc", makeCommand<Simulate>);

}  // namespace
}  // namespace tpctrack

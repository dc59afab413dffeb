#include "tracker/sequence/flow.hpp"

#include <stdexcept>
#include <string>

namespace tpctrack::kernels {
namespace {

Inputs inputsOf(FlowGraph& graph) {
  const NewArray external{graph, Storage::kExternal};
  return {external, external, external, external, external, external, external, external};
}

[[noreturn]] void refuse(int line, std::size_t member, const char* fault) {
  throw std::logic_error("the sequence's line " + std::to_string(line) + ": the kernel's view number " +
                         std::to_string(member + 1) + " " + fault);
}

}  // namespace

FlowGraph::FlowGraph() : inputs_(inputsOf(*this)) {}

void FlowGraph::beginChunk() {
  if (steps_ > 0) throw std::logic_error("the sequence must start with its chunks, and have them only once");
  isInChunk_ = true;
}

void FlowGraph::endChunk() {
  isInChunk_ = false;
  lastChunkStep_ = steps_ - 1;
}

Connection FlowGraph::declare(const NewArray& array, std::size_t elementBytes) {
  const bool isReadable = array.storage != Storage::kPooled;
  arrays_.push_back({array.storage, elementBytes, array.extent, array.fixedLength, isInChunk_, isReadable});
  return {static_cast<int>(arrays_.size()) - 1, 0};
}

Arguments FlowGraph::connectViews(std::span<const UnboundView> views, int line) {
  Arguments arguments{};
  for (std::size_t member = 0; member < views.size(); ++member) {
    const UnboundView view = views[member];
    arguments.member[member] = {view.array, static_cast<int>(view.bytes)};
    if (view.isView == 0) continue;
    ArrayUse& array = arrays_.at(view.array);
    if (static_cast<Access>(view.access) != Access::kWrite && !array.isReadable) {
      refuse(line, member, "reads an array that no earlier kernel has written");
    }
    if (array.isOfChunk && !isInChunk_) refuse(line, member, "uses an array of a chunk once the chunks are done");
    if (array.firstStep == kNone) array.firstStep = steps_;
    array.lastStep = steps_;
  }
  for (const UnboundView view : views) {
    if (view.isView != 0) arrays_[view.array].isReadable = true;
  }
  ++steps_;
  return arguments;
}

}  // namespace tpctrack::kernels

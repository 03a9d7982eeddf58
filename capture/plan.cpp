#include "plan.hpp"

#include <map>

#include "planning/fusion.hpp"
#include "planning/rewrites.hpp"

namespace keyrail::capturing {
namespace {

/// How many launches apart two may be and still be fused, from the boldest try on. Moving work can
/// lengthen lifetimes.
constexpr int kReaches[] = {96, 6, 1};

/// Less memory than this is not worth giving up fusions for.
constexpr int64_t kSlackBytes = 16 << 10;

struct Draft {
  std::vector<Node> nodes;
  Layout layout;
};

/// The first draft that is within the budget, or else the smallest.
Draft choose_draft(const Record& record, int64_t budget_bytes, bool needs_all_at_once) {
  std::vector<Node> plain = nodes_of(record);
  remove_repeats(record, plain);
  remove_dead(record, plain);
  std::vector<Node> with_copies = plain;
  transpose_factors_once(record, with_copies);
  Draft smallest;
  for (const int reach : kReaches) {
    const std::vector<Node> nodes = fuse(record, reach > 1 ? with_copies : plain, reach);
    for (const Timing timing : {Timing::kAllAtOnce, Timing::kAsNeeded}) {
      if (timing == Timing::kAsNeeded && needs_all_at_once) continue;
      Layout layout = lay_out(record, nodes, timing);
      if (smallest.layout.blocks.empty() || layout.peak_bytes < smallest.layout.peak_bytes)
        smallest = {nodes, std::move(layout)};
      if (smallest.layout.peak_bytes <= budget_bytes) return smallest;
    }
    if (smallest.layout.peak_bytes <= budget_bytes + kSlackBytes) break;
  }
  return smallest;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Record> record, int64_t budget_bytes)
    : record_(std::move(record)) {
  PluginDevice& device = PluginDevice::of(record_->device());
  const bool takes_whole_plans = device.table().prepare_plan != nullptr;
  Draft draft = choose_draft(*record_, budget_bytes, takes_whole_plans);
  nodes_ = std::move(draft.nodes);
  bind(draft.layout);
  add_stretches(draft.layout.blocks);
  if (nodes_.empty()) return;
  whole_ =
      device.prepare(kr_plan{sizeof(kr_plan), steps_.data(), static_cast<int32_t>(steps_.size()),
                             static_cast<int32_t>(homes_.size())});
}

void Plan::bind(const Layout& layout) {
  arena_bytes_ = layout.blocks[0].bytes;
  last_write_.assign(record_->buffers.size(), static_cast<int>(nodes_.size()));
  for (int index = 0; index < std::ssize(nodes_); ++index) {
    const Node& node = nodes_[index];
    kr_plan_step step{node.route->kernel.handle(), static_cast<int32_t>(homes_.size()),
                      static_cast<int32_t>(scalars_.size()), -1, 0};
    for (const Access& access : node.accesses) {
      Home home = access.buffer < 0 ? Home{layout.blocks[0].base} : layout.buffers[access.buffer];
      home.offset += access.offset;
      homes_.push_back(home);
      if (access.writes && access.buffer < std::ssize(last_write_))
        last_write_[access.buffer] = index;
    }
    if (node.route->kernel.scratch_bytes() > 0) {
      step.scratch_buffer = static_cast<int32_t>(homes_.size());
      homes_.push_back(layout.scratch[index]);
    }
    scalars_.append_range(node.scalars);
    steps_.push_back(step);
    kernels_.push_back(&node.route->kernel);
  }
  for (int i = 0; i < std::ssize(record_->buffers); ++i) {
    if (!record_->buffers[i].is_new()) inputs_.push_back(i);
  }
}

void Plan::add_stretches(Span<Block> blocks) {
  const int step_count = static_cast<int>(steps_.size());
  std::map<int, Stretch> by_first_step;
  for (const Block& block : blocks) {
    by_first_step[block.first].taken_before.push_back(block);
    if (block.last != Block::kForEver) ++block_count_;
    if (block.last + 1L < step_count) by_first_step[block.last + 1];
  }
  for (const Block& block : blocks) {
    if (block.last + 1L >= step_count) continue;
    std::prev(by_first_step.find(block.last + 1))->second.given_back_after.push_back(block.base);
  }
  for (auto each = by_first_step.begin(); each != by_first_step.end();) {
    Stretch& stretch = stretches_.emplace_back(std::move(each->second));
    stretch.end_step = ++each == by_first_step.end() ? step_count : each->first;
    stretch.end_home =
        stretch.end_step == step_count ? homes_.size() : steps_[stretch.end_step].first_buffer;
  }
}

}  // namespace keyrail::capturing

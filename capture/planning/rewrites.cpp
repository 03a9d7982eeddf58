#include "planning/rewrites.hpp"

#include <algorithm>
#include <keyrail/ops/operators.hpp>
#include <map>

#include "planning/dependencies.hpp"

namespace keyrail::capturing {
namespace {

using Key = std::vector<int64_t>;

/// Fewer products do not repay the copy.
constexpr std::size_t kLeastSharers = 4;

void count_writes(const Node& node, std::vector<int>& counts) {
  for (const Access& access : node.accesses) {
    if (access.writes) ++counts[access.buffer];
  }
}

void keep_only(std::vector<Node>& nodes, const std::vector<bool>& is_kept) {
  std::vector<Node> kept;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (is_kept[i]) kept.push_back(std::move(nodes[i]));
  }
  nodes = std::move(kept);
}

/// The right factor of an unbatched product, as [K, N], if its rows are not contiguous.
std::optional<Access> transposed_factor(const Node& node) {
  if (!node.runs_program() || node.route->primitive->kind != KR_MATMUL) return std::nullopt;
  Access factor = node.accesses[1];
  if (factor.sizes.size() != 3 || factor.sizes[1] == 1 || factor.strides[1] <= 1)
    return std::nullopt;
  factor.sizes = {factor.sizes[2], factor.sizes[1]};
  factor.strides = {factor.strides[2], factor.strides[1]};
  return factor;
}

std::optional<Node> make_copy(Device device, const Access& source, int buffer) {
  const Access target{buffer, 0,   source.dtype, source.sizes, contiguous_strides(source.sizes),
                      false,  true};
  const auto type = static_cast<kr_dtype>(widened(source.dtype));
  Primitive copy;
  copy.sizes = source.sizes;
  copy.operands = {{KR_ROLE_INPUT, source.dtype, source.strides, 0},
                   {KR_ROLE_OUTPUT, source.dtype, target.strides, 1}};
  copy.program.instructions = {{KR_OP_LOAD, type, -1, -1, -1, 0, {}},
                               {KR_OP_STORE, type, 0, -1, -1, 1, {}}};
  copy.separate_outputs = 1U << 1;
  auto route = make_ref<Route>(op::copy_, device);
  if (!adopt_primitive(*route, std::move(copy))) return std::nullopt;
  return Node{std::move(route), {source, target}, {}, {&op::copy_}};
}

/// The same product on a right factor with contiguous rows, or null if the backend declines.
Ref<Route> with_plain_factor(const Route& original) {
  Primitive product = *original.primitive;
  product.operands[1].strides = {0, 1, product.sizes[1]};
  auto route = make_ref<Route>(original.op, original.device);
  return adopt_primitive(*route, std::move(product)) ? route : Ref<Route>();
}

}  // namespace

void remove_repeats(const Record& record, std::vector<Node>& nodes) {
  std::vector<int> total_writes(record.buffers.size());
  for (const Node& node : nodes) count_writes(node, total_writes);
  std::vector<int> versions(record.buffers.size());
  std::vector<int> stand_ins(record.buffers.size(), -1);
  std::map<Key, int> results;
  std::vector<bool> is_kept(nodes.size(), true);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    Key key{static_cast<int64_t>(node.route->serial)};
    int result = -1;
    for (Access& access : node.accesses) {
      if (access.buffer < 0) continue;
      if (stand_ins[access.buffer] >= 0) access.buffer = stand_ins[access.buffer];
      if (access.writes) result = access.buffer;
      if (access.reads)
        key.insert(key.end(), {access.buffer, access.offset, versions[access.buffer]});
    }
    count_writes(node, versions);
    // Equal scalars may differ in the next call, and a plugin's own kernel may have a state.
    if (!node.scalars.empty() || !node.route->primitive || node.route->outputs.size() != 1 ||
        node.route->op.definition().written != 0 || result < 0 || total_writes[result] != 1) {
      continue;
    }
    const int first = results.try_emplace(std::move(key), result).first->second;
    if (first == result || is_held(record, result)) continue;
    stand_ins[result] = first;
    is_kept[i] = false;
  }
  keep_only(nodes, is_kept);
}

void remove_dead(const Record& record, std::vector<Node>& nodes) {
  const std::vector<Dependencies> dependencies = find_dependencies(record, nodes);
  std::vector<bool> is_live(nodes.size());
  const auto matters = [&](const Dependencies::Fate& fate) {
    return fate.outlasts_plan ||
           std::ranges::any_of(fate.readers, [&](int reader) -> bool { return is_live[reader]; });
  };
  for (std::size_t i = nodes.size(); i-- > 0;)
    is_live[i] = nodes[i].may_fail() || std::ranges::any_of(dependencies[i].fates, matters);
  keep_only(nodes, is_live);
}

void transpose_factors_once(const Record& record, std::vector<Node>& nodes) {
  std::vector<int> versions(record.buffers.size());
  std::map<Key, std::vector<std::size_t>> sharers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (const std::optional<Access> factor = transposed_factor(nodes[i])) {
      sharers[{factor->buffer, factor->offset, versions[factor->buffer], factor->sizes[0],
               factor->sizes[1], factor->strides[0], factor->strides[1],
               static_cast<int64_t>(factor->dtype)}]
          .push_back(i);
    }
    count_writes(nodes[i], versions);
  }
  std::multimap<std::size_t, Node> copies;  // by the node that each goes before
  std::map<std::uint64_t, Ref<Route>> plain_routes;
  for (const auto& [key, products] : sharers) {
    if (products.size() < kLeastSharers) continue;
    const int buffer = static_cast<int>(record.buffers.size() + copies.size());
    const std::optional<Access> factor = transposed_factor(nodes[products[0]]);
    std::optional<Node> copy = factor ? make_copy(record.device(), *factor, buffer) : std::nullopt;
    if (!copy) continue;
    copies.emplace(products[0], std::move(*copy));
    for (const std::size_t product : products) {
      Node& node = nodes[product];
      Ref<Route>& plain = plain_routes[node.route->serial];
      if (!plain) plain = with_plain_factor(*node.route);
      if (!plain) continue;
      node.route = plain;
      node.accesses[1].buffer = buffer;
      node.accesses[1].offset = 0;
      node.accesses[1].strides = plain->primitive->operands[1].strides;
    }
  }
  for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy)
    nodes.insert(nodes.begin() + static_cast<std::ptrdiff_t>(copy->first), std::move(copy->second));
}

}  // namespace keyrail::capturing

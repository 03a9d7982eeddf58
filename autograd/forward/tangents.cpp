#include "forward/tangents.hpp"

#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <keyrail/autograd/node.hpp>
#include <keyrail/core/check.hpp>
#include <keyrail/ops/ops.hpp>
#include <mutex>

#include "views.hpp"

namespace keyrail::autograd {
namespace {

constinit thread_local const DualLevel* first_level = nullptr;
constinit thread_local int level_count = 0;

void set_first_level(const DualLevel* level) {
  first_level = level;
  KeySet& included = thread_keys.included;
  included = level != nullptr ? included | Key::kTransform : included - Key::kTransform;
}

using Link =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// One tensor's tangent at one level.
struct Entry : Link, Pooled {
  const DualLevel* level = nullptr;  ///< null once that has ended
  Tensor value;
  Tensor root;                 ///< for a view: the tensor whose tangent its own is a part of
  Ref<History> root_tangents;  ///< the root's own, until a Substitution makes it another tensor
  std::uint64_t writes = 0;    ///< how many the root has had; a view's value holds while they agree
};

using Entries = boost::intrusive::list<Entry, boost::intrusive::constant_time_size<false>>;

/// Guards the lists of entries, since a tensor may die on any thread.
constinit std::mutex mutex;

}  // namespace

/// A level knows its entries so that it can end them: a saved result's tangent leads back to the
/// node that saved it, and nothing else would break that cycle.
class Tangents final : public History {
 public:
  static Tangents& of(TensorImpl& tensor) {
    if (!tensor.tangents) tensor.tangents = make_ref<Tangents>();
    return static_cast<Tangents&>(*tensor.tangents);
  }

  static Entry* find(const TensorImpl& tensor, const DualLevel& level) {
    if (!tensor.tangents) return nullptr;
    for (const auto& entry : static_cast<Tangents&>(*tensor.tangents).entries) {
      if (entry->level == &level) return entry.get();
    }
    return nullptr;
  }

  static Entry& entry(TensorImpl& tensor, const DualLevel& level) {
    if (Entry* known = find(tensor, level)) return *known;
    auto& entries = of(tensor).entries;
    auto* vacant = std::ranges::find_if(entries, [](const auto& each) { return !each->level; });
    if (vacant == entries.end()) {
      entries.push_back(std::make_unique<Entry>());
      vacant = &entries.back();
    }
    (*vacant)->level = &level;
    const std::lock_guard lock(mutex);
    static_cast<Entries*>(level.entries_)->push_back(**vacant);
    return **vacant;
  }

  void destroy() noexcept override {
    if (!entries.empty()) {
      const std::lock_guard lock(mutex);
      for (const auto& entry : entries) entry->unlink();
    }
    delete this;
  }

  SmallVector<std::unique_ptr<Entry>, 2> entries;
};

namespace {

/// What has the tangent of all the elements that `tensor` shows.
Tensor root_of(const Tensor& tensor, const DualLevel& level) {
  const TensorImpl& impl = tensor.impl();
  if (const Entry* entry = Tangents::find(impl, level)) {
    const bool has_root =
        entry->root.defined() && entry->root.impl().tangents.get() == entry->root_tangents.get();
    return has_root ? entry->root : tensor;
  }
  return base_of(tensor);
}

void set_root(Entry& entry, Tensor root) {
  entry.root_tangents = Ref<History>::share(&Tangents::of(root.impl()));
  entry.root = std::move(root);
}

bool lies_as(const Tensor& tangent, const Tensor& root) {
  return tangent.strides() == root.strides();
}

Tensor laid_out_as(const Tensor& root, const Tensor& tangent) {
  Tensor copy = empty_strided(root.sizes(), root.strides(), root.dtype(), root.device());
  return tangent.defined() ? copy.copy_(tangent) : copy.zero_();
}

Tensor part_for(const Tensor& view, const Tensor& root, const Tensor& whole) {
  return same_view(whole, Window(root.impl()), Window(view.impl()));
}

}  // namespace

Tensor conformed(Tensor tangent, const Tensor& tensor) {
  if (!tangent.defined()) return tangent;
  if (tangent.dtype() != tensor.dtype() || tangent.device() != tensor.device())
    tangent = tangent.to(tensor.device(), tensor.dtype());
  if (tangent.dim() > tensor.dim()) tangent = tangent.reshape(tangent.sizes().last(tensor.dim()));
  return tangent.sizes() == tensor.sizes() ? tangent : tangent.expand(tensor.sizes());
}

const DualLevel* DualLevel::innermost() { return first_level; }
bool has_levels() { return level_count > 0; }

WithinLevel::WithinLevel(const DualLevel* level) : before_(first_level) { set_first_level(level); }
WithinLevel::~WithinLevel() { set_first_level(before_); }

Tensor tangent_of(const Tensor& tensor, const DualLevel& level) {
  if (!tensor.impl().tangents && !tensor.impl().base) return {};
  const Tensor root = root_of(tensor, level);
  Entry* whole = Tangents::find(root.impl(), level);
  if (whole == nullptr || !whole->value.defined()) return {};
  if (root.is_same(tensor)) return whole->value;
  Entry& own = Tangents::entry(tensor.impl(), level);
  if (!own.value.defined() || own.writes != whole->writes) {
    if (!lies_as(whole->value, root)) whole->value = laid_out_as(root, whole->value);
    set_root(own, root);
    own.value = part_for(tensor, root, whole->value);
    own.writes = whole->writes;
  }
  return own.value;
}

void set_tangent(const Tensor& tensor, const DualLevel& level, Tensor tangent) {
  tangent = conformed(std::move(tangent), tensor);
  Entry& entry = Tangents::entry(tensor.impl(), level);
  entry.value = std::move(tangent);
  entry.root = {};
  entry.root_tangents = {};
  ++entry.writes;
}

void set_view_tangent(const Tensor& view, const Tensor& source, const DualLevel& level,
                      Tensor tangent) {
  Entry& entry = Tangents::entry(view.impl(), level);
  set_root(entry, root_of(source, level));
  entry.value = std::move(tangent);
  const Entry* whole = Tangents::find(entry.root.impl(), level);
  entry.writes = whole != nullptr ? whole->writes : 0;
}

void overwrite_tangent(const Tensor& tensor, const DualLevel& level, const Tensor& tangent) {
  const Tensor root = root_of(tensor, level);
  if (root.is_same(tensor)) return set_tangent(tensor, level, tangent);
  Entry& own = Tangents::entry(tensor.impl(), level);
  set_root(own, root);
  own.value = {};
  Entry& whole = Tangents::entry(root.impl(), level);
  const bool is_private = whole.value.defined() && whole.value.impl().is_unique() &&
                          whole.value.impl().storage->is_private() && !whole.value.impl().base &&
                          !whole.value.impl().is_untracked_view;
  if (!is_private || !lies_as(whole.value, root)) whole.value = laid_out_as(root, whole.value);
  const Tensor part = part_for(tensor, root, whole.value);
  tangent.defined() ? part.copy_(tangent) : part.zero_();
  ++whole.writes;
  tangent_of(tensor, level);  // for an alias that a node has saved
}

Tensor separate_alias(const Tensor& tensor, bool keeps_history) {
  Tensor alias = tensor.detach();
  if (Edge edge = keeps_history ? edge_of(tensor.impl()) : Edge(); edge.node)
    set_history(alias.impl(), std::move(edge));
  for_each_level([&](const DualLevel& level) {
    const Tensor tangent = tangent_of(tensor, level);
    if (tangent.defined()) set_tangent(alias, level, separate_alias(tangent, keeps_history));
  });
  return alias;
}

bool is_tracked_with_tangents(const Tensor& tensor) {
  if (!tensor.defined()) return false;
  bool found = tensor.requires_grad();
  for_each_level([&](const DualLevel& level) {
    found = found || is_tracked_with_tangents(tangent_of(tensor, level));
  });
  return found;
}

void share_tangents(TensorImpl& tensor, TensorImpl& alias) {
  alias.tangents = Ref<History>::share(&Tangents::of(tensor));
}

void copy_tangents(const TensorImpl& tensor, TensorImpl& copy) {
  if (!tensor.tangents) return;
  for (const auto& entry : static_cast<Tangents&>(*tensor.tangents).entries) {
    if (entry->level != nullptr) Tangents::entry(copy, *entry->level).value = entry->value;
  }
}

DualLevel::DualLevel() : outer_(first_level), entries_(new Entries()) {
  ++level_count;
  set_first_level(this);
}

DualLevel::~DualLevel() {
  set_first_level(outer_);
  --level_count;
  const std::unique_ptr<Entries> entries(static_cast<Entries*>(entries_));
  std::vector<Tensor> ended;  // freed outside the lock
  std::vector<Ref<History>> roots;
  const std::lock_guard lock(mutex);
  entries->clear_and_dispose([&](Entry* entry) {
    entry->level = nullptr;
    ended.push_back(std::move(entry->value));
    ended.push_back(std::move(entry->root));
    roots.push_back(std::move(entry->root_tangents));
  });
}

Tensor DualLevel::make_dual(const Tensor& primal, const Tensor& tangent) const {
  check<TypeError>(primal.is_inexact(), "make_dual: {} has no tangents", primal.dtype());
  check(tangent.sizes() == primal.sizes(),
        "make_dual: a tangent of shape {} does not fit the shape {}", tangent.sizes(),
        primal.sizes());
  const AroundLevel around(*this);
  Tensor dual = primal.alias();
  set_tangent(dual, *this, tangent.alias());
  return dual;
}

Tensor DualLevel::primal(const Tensor& dual) const {
  const AroundLevel around(*this);
  Tensor primal = dual.alias();
  set_tangent(primal, *this, {});
  return primal;
}

Tensor DualLevel::tangent(const Tensor& dual) const {
  const AroundLevel around(*this);
  return tangent_of(dual, *this);
}

}  // namespace keyrail::autograd

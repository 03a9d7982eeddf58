#include <mutex>
#include <set>

#include "observed.hpp"

namespace keyrail {
namespace {

constinit std::mutex mutex;
constinit thread_local int depth = 0;

void publish(const Observers& list) {
  // Never freed, as a running call may hold one; equal lists are shared, so few ever exist.
  static auto* const lists = new std::set<Observers>();
  current_observers = list.empty() ? nullptr : &*lists->insert(list).first;
}

Observers current_list() { return observers() != nullptr ? *observers() : Observers(); }

}  // namespace

constinit std::atomic<const Observers*> current_observers = nullptr;

bool has_observers() { return observers() != nullptr; }

void Observer::attach() {
  const std::lock_guard lock(mutex);
  Observers list = current_list();
  list.push_back(this);
  publish(list);
}

void Observer::detach() {
  const std::lock_guard lock(mutex);
  Observers list = current_list();
  std::erase(list, this);
  publish(list);
}

Observed::Observed(const Stage& stage) : stage_(stage) {
  stage_.depth = depth;
  if (observers_ == nullptr) return;
  for (Observer* observer : *observers_) observer->enter(stage_);
  ++depth;
}

Observed::~Observed() {
  depth = stage_.depth;
  if (observers_ == nullptr) return;
  for (Observer* observer : *observers_) observer->leave(stage_);
}

std::string_view to_string(Key key) {
  switch (key) {
    case Key::kMode: return "mode";
    case Key::kTransform: return "transform";
    case Key::kAutocast: return "autocast";
    case Key::kAutograd: return "autograd";
    case Key::kBatch: return "batch";
    case Key::kCapture: return "capture";
  }
  return "backend";
}

const char* primitive_name(kr_primitive_kind kind) {
  constexpr const char* kNames[] = {"map", "reduce", "matmul", "gather", "scatter", "scan", "sort"};
  return kNames[kind];
}

std::string to_string(const Stage& stage) {
  constexpr const char* kKinds[] = {"",      "view",       "native",      "primitive ",
                                    "empty", "decomposed", "CPU fallback"};
  if (stage.kind == Stage::Kind::kKey) return std::string(to_string(stage.key));
  const std::string kind = kKinds[static_cast<int>(stage.kind)];
  return stage.kind == Stage::Kind::kPrimitive ? kind + primitive_name(stage.primitive) : kind;
}

}  // namespace keyrail

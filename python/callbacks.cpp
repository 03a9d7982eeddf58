#include "callbacks.hpp"

#include <keyrail/core/check.hpp>
#include <vector>

namespace keyrail::python {
namespace {

thread_local std::vector<std::shared_ptr<const void>> scopes;
thread_local std::size_t kept = 0;

}  // namespace

void open_scope(std::shared_ptr<const void> guard) { scopes.push_back(std::move(guard)); }

void close_scope() {
  check<Error>(scopes.size() > kept,
               "a `with` block must end in the function and thread it began in");
  const std::shared_ptr<const void> ended = std::move(scopes.back());
  scopes.pop_back();
}

ScopeFloor::ScopeFloor() : outer_(std::exchange(kept, scopes.size())) {}

ScopeFloor::~ScopeFloor() {
  while (scopes.size() > kept) scopes.pop_back();
  kept = outer_;
}

}  // namespace keyrail::python

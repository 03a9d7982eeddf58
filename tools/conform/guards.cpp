#include "guards.hpp"

#include <keyrail/sdk/plugin.h>

#include <algorithm>
#include <keyrail/core/device_impl.hpp>
#include <vector>

namespace keyrail::conform {
namespace {

constexpr int64_t kGuardBytes = KR_ALIGNMENT;
constexpr unsigned char kGuardByte = 0xa5;
constexpr unsigned char kUnwrittenByte = 0xff;

}  // namespace

void Guards::retire(Ref<Storage> whole) {
  const std::lock_guard lock(mutex_);
  retired_.push_back(std::move(whole));
}

Ref<Storage> Guards::allocate(int64_t bytes) {
  struct Guarded final : Loan {
    Guarded(Guards& guards, Ref<Storage> whole) : guards(guards), whole(std::move(whole)) {}
    ~Guarded() override { guards.retire(std::move(whole)); }
    Guards& guards;
    Ref<Storage> whole;
  };
  Ref<Storage> whole = Storage::allocate_cached(device_, bytes + 2 * kGuardBytes);
  std::vector<unsigned char> pattern(whole->bytes(), kGuardByte);
  std::fill_n(pattern.begin() + kGuardBytes, bytes, kUnwrittenByte);
  const kr_buffer start = whole->buffer();
  device_.impl().upload(start, pattern.data(), whole->bytes());
  Ref<Storage> inner = Storage::borrow(device_, {start.handle, start.offset + kGuardBytes}, bytes,
                                       new Guarded(*this, std::move(whole)));
  inner->conceal();
  return inner;
}

bool Guards::check_retired() {
  const std::lock_guard lock(mutex_);
  bool intact = true;
  for (const Ref<Storage>& whole : std::exchange(retired_, {})) {
    for (const int64_t offset : {int64_t{0}, whole->bytes() - kGuardBytes}) {
      unsigned char guard[kGuardBytes];
      device_.impl().download(guard, {whole->buffer().handle, whole->buffer().offset + offset},
                              kGuardBytes);
      intact = intact && std::ranges::count(guard, kGuardByte) == kGuardBytes;
    }
  }
  return intact;
}

}  // namespace keyrail::conform

#include <array>
#include <keyrail/core/per_thread.hpp>
#include <keyrail/core/pool.hpp>
#include <new>
#include <utility>

namespace keyrail {
namespace {

constexpr std::size_t kGranule = 64;
constexpr int kMostKept = 16384;  // per size and thread
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kLargestPooled = 0;  // reuse would hide a use after free
#else
constexpr std::size_t kLargestPooled = 1024;
#endif

class FreeList {
 public:
  ~FreeList() {
    while (void* object = pop()) ::operator delete(object);
  }

  void* pop() {
    if (first_ == nullptr) return nullptr;
    --count_;
    return std::exchange(first_, first_->next);
  }

  bool push(void* object) {
    if (count_ == kMostKept) return false;
    ++count_;
    first_ = new (object) Link{first_};
    return true;
  }

 private:
  struct Link {
    Link* next;
  };
  Link* first_ = nullptr;
  int count_ = 0;
};

using FreeLists = std::array<FreeList, kLargestPooled / kGranule + 1>;

std::size_t granules(std::size_t bytes) { return (bytes + kGranule - 1) / kGranule; }

FreeList* free_list(FreeLists* lists, std::size_t bytes) {
  return lists != nullptr && bytes <= kLargestPooled ? &(*lists)[granules(bytes)] : nullptr;
}

}  // namespace

void* Pooled::operator new(std::size_t bytes) {
  FreeList* list = free_list(PerThread<FreeLists>::get(), bytes);
  void* object = list != nullptr ? list->pop() : nullptr;
  return object != nullptr ? object : ::operator new(granules(bytes) * kGranule);
}

void Pooled::operator delete(void* object, std::size_t bytes) noexcept {
  FreeList* list = free_list(PerThread<FreeLists>::peek(), bytes);
  if (list == nullptr || !list->push(object)) ::operator delete(object);
}

}  // namespace keyrail

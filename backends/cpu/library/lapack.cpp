#include "library/lapack.hpp"

#include <dlfcn.h>

#include <keyrail/sdk/error.hpp>
#include <string>

namespace keyrail::cpu {
namespace {

/// In this order LAPACKE finds the BLAS that shares our threads, whichever the system prefers.
void* load_libraries() {
  void* library = nullptr;
  for (const char* path : {KEYRAIL_BLAS_PATH, KEYRAIL_LAPACK_PATH, KEYRAIL_LAPACKE_PATH}) {
    library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr)
      throw sdk::Error(KR_ERROR, std::string("linear algebra needs LAPACK: ") + dlerror());
  }
  return library;
}

}  // namespace

void* lapack_symbol(const char* name) {
  static void* const library = load_libraries();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw sdk::Error(KR_ERROR, std::string("LAPACK lacks ") + name);
  return symbol;
}

}  // namespace keyrail::cpu

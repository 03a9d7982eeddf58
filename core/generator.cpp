#include <keyrail/core/generator.hpp>

namespace keyrail {

Generator& default_generator() {
  static Generator generator(0);
  return generator;
}

}  // namespace keyrail

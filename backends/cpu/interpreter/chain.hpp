// Joins consecutive steps of float32 arithmetic into one, which passes values on in the processor's
// registers instead of through a tile.
#pragma once

#include <list>

#include "interpreter/step.hpp"

namespace keyrail::cpu {

class Chainer {
 public:
  /// A step that computes `value`, or copies it if `opcode` is CAST.
  struct Term {
    Step step;
    kr_opcode opcode;
    int value;
    std::array<int, 3> arguments;
    int last_use;  ///< the value that needs this one last; past all if it must be in its place
  };

  explicit Chainer(std::list<std::vector<Link>>& chains) : chains_(chains) {}

  static bool takes(kr_opcode opcode);
  void add(const Term& term) { terms_.push_back(term); }

  /// Appends to `steps` what has been added since the last time.
  void finish(std::vector<Step>& steps);

 private:
  Sources sources_of(std::size_t index) const;
  bool must_store(std::size_t index) const;

  std::list<std::vector<Link>>& chains_;
  std::vector<Term> terms_;
};

}  // namespace keyrail::cpu

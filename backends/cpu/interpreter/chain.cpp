#include "interpreter/chain.hpp"

#include <algorithm>

#include "isa.hpp"

namespace keyrail::cpu {
namespace {

/// Without tail calls, as in a debug build, each link takes a frame of the stack.
constexpr std::size_t kMostLinks = 64;

}  // namespace

bool Chainer::takes(kr_opcode opcode) { return isa().link(opcode, {}).on_block != nullptr; }

Sources Chainer::sources_of(std::size_t index) const {
  const Term& term = terms_[index];
  Sources sources{};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (term.step.in[i].mask == 0) sources[i] = Source::kUniform;
    if (index % kMostLinks > 0 && term.arguments[i] == terms_[index - 1].value)
      sources[i] = Source::kCarried;
  }
  return sources;
}

bool Chainer::must_store(std::size_t index) const {
  const std::size_t next = index + 1;
  return next == terms_.size() || next % kMostLinks == 0 ||
         terms_[index].last_use != terms_[next].value;
}

void Chainer::finish(std::vector<Step>& steps) {
  if (terms_.size() == 1) steps.push_back(terms_[0].step);
  for (std::size_t first = 0; first < terms_.size() && terms_.size() > 1; first += kMostLinks) {
    std::vector<Link>& links = chains_.emplace_back();
    for (std::size_t i = first; i < std::min(terms_.size(), first + kMostLinks); ++i) {
      const Term& term = terms_[i];
      const Sources sources = sources_of(i);
      if (term.opcode != KR_OP_CAST || sources[0] != Source::kCarried) {
        links.push_back(isa().link(term.opcode, sources));
        std::copy_n(term.step.in.begin(), 3, links.back().places.begin());
      }
      if (!must_store(i)) continue;
      links.push_back(isa().link(KR_OP_STORE, {}));
      links.back().places[0] = term.step.out;
    }
    links.back().is_last = true;
    Step& step = steps.emplace_back();
    step.run = isa().run_links;
    step.detail = links.data();
  }
  terms_.clear();
}

}  // namespace keyrail::cpu

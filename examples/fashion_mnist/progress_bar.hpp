#pragma once

#include <cstdint>
#include <string>

/// One line of standard error that redraws itself and vanishes at the end. It shows only on a
/// terminal, so logs stay clean.
class ProgressBar {
 public:
  ProgressBar(std::string title, std::int64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance(double loss);

 private:
  std::string title_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  bool visible_;
};

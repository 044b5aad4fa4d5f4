// Says whether a result that is not finite was made by its operation, or only passed on.
#pragma once

#include <cmath>
#include <functional>

#include "interpreter/checks/nan/marks.hpp"

namespace warpstep::checks {

/// The values that one result is computed from.
class FloatInputs {
 public:
  /// `mark` is that of the bytes where the value's would lie, if they have one.
  void add(double value, const Mark* mark) {
    if (std::isfinite(value)) return;
    Class& own = std::isnan(value) ? nans_ : infinities_;
    own.is_present = true;
    if (!own.birth && mark != nullptr) own.birth = mark->birth;
  }
  void add(const FloatInputs& more) {
    if (!nans_.birth && more.nans_.is_present) nans_ = more.nans_;
    if (!infinities_.birth && more.infinities_.is_present) infinities_ = more.infinities_;
  }
  /// The operation divides by zero, or the like.
  void reach_pole() { is_at_pole_ = true; }

  /// Null for what the program meant, or brought along: an infinity by a pole or a constant, and a
  /// NaN that an earlier kernel or the host gave. `make` fills in the operation.
  [[nodiscard]] std::shared_ptr<const Birth> birth_of(double result,
                                                      const std::function<Birth()>& make) const {
    if (std::isfinite(result)) return nullptr;
    const bool is_nan = std::isnan(result);
    const Class& same = is_nan ? nans_ : infinities_;
    if (same.is_present || (!is_nan && is_at_pole_)) return same.birth;
    Birth birth = make();
    birth.is_nan = is_nan;
    birth.overflow = infinities_.birth;
    return std::make_shared<const Birth>(std::move(birth));
  }

 private:
  struct Class {
    bool is_present = false;
    std::shared_ptr<const Birth> birth;
  };

  Class nans_;
  Class infinities_;
  bool is_at_pole_ = false;
};

}  // namespace warpstep::checks

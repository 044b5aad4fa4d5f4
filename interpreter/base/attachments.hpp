#pragma once

#include <any>
#include <list>

namespace warpstep {

/// At most one value of each type, made on first use. It lets an instruction family keep state of
/// its own that is copied and cleared with its owner.
class Attachments {
 public:
  template <class T>
  T& get() {
    if (T* found = find<T>()) return *found;
    return values_.emplace_back().emplace<T>();
  }

  template <class T>
  T* find() {
    for (std::any& value : values_) {
      if (T* found = std::any_cast<T>(&value)) return found;
    }
    return nullptr;
  }

  [[nodiscard]] bool is_empty() const { return values_.empty(); }
  void clear() { values_.clear(); }

 private:
  std::list<std::any> values_;
};

}  // namespace warpstep

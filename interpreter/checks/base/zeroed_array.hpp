#pragma once

#include <cstddef>
#include <utility>

namespace warpstep::checks {

/// Like realloc, but what it adds is zero, and takes memory only once it is written.
[[nodiscard]] void* resize_zeroed(void* memory, std::size_t old_bytes, std::size_t bytes);
void free_zeroed(void* memory, std::size_t bytes);

/// An array of plain data. A large one is never copied, and its untouched pages cost nothing.
template <class T>
class ZeroedArray {
 public:
  ZeroedArray() = default;
  ZeroedArray(ZeroedArray&& other) noexcept { *this = std::move(other); }
  ZeroedArray& operator=(ZeroedArray&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~ZeroedArray() { free_zeroed(data_, size_ * sizeof(T)); }

  /// Throws std::bad_alloc.
  void resize(std::size_t size) {
    data_ = static_cast<T*>(resize_zeroed(data_, size_ * sizeof(T), size * sizeof(T)));
    size_ = size;
  }
  /// Makes `index` valid.
  void reach(std::size_t index) {
    if (index >= size_) [[unlikely]] {
      resize(2 * index + 1);
    }
  }

  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace warpstep::checks

// Ties the names of a library to the functions that implement them, and turns refusals into
// statuses.
//
// Such a function takes the call's own arguments, but may declare a pointer as a reference. A
// handle must then be alive, and any other pointer must not be null.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

namespace warpstep::libraries {

using Index = std::int64_t;

/// A library's own numbers for what can go wrong in any of them.
struct Statuses {
  int no_handle = 0;
  int invalid = 0;
  int not_supported = 0;
  int out_of_memory = 0;
  int failed = 0;
};

struct CallInfo {
  const char* name = "";
  /// The major version of the toolkit that the library belongs to.
  int cuda = 0;
  /// Whether this is the form with 64-bit sizes.
  bool is_wide = false;
  const Statuses* statuses = nullptr;
  /// As use_workspace leaves them.
  std::uint64_t workspace = 0;
  Index workspace_bytes = 0;
};

/// The call that this thread is making.
[[nodiscard]] CallInfo& this_call();
[[nodiscard]] inline const Statuses& statuses() { return *this_call().statuses; }

struct Refusal {
  int status = 0;
};

/// For what programs may rightly try, and handle. By default the status is that of a bad argument.
[[noreturn]] void refuse(int status = statuses().invalid);
void require(bool condition, int status = statuses().invalid);
/// A finding at the caller's line. The message goes on from the call's name.
void report_mistake(const char* fix, const char* format, ...) __attribute__((format(printf, 2, 3)));
/// For what no correct program does: reports it, and refuses it as a bad argument.
[[noreturn]] void mistake(const char* fix, const char* format, ...)
    __attribute__((format(printf, 2, 3)));
/// For what the real library does and warpstep does not: the call, or the call `with` something.
[[noreturn]] void unsupported(const char* with = nullptr);

Index checked_size(const char* name, Index size);
void check_enumerator(const char* name, int value, int first, int last);
void check_given(const char* name, const void* pointer);
/// `least` is the length of the matrix's lines.
void check_leading_dimension(const char* matrix, Index leading, Index least);

/// An `int`, or 64 bits in a call's wide form.
struct Int {
  Index raw;
  operator Index() const { return this_call().is_wide ? raw : static_cast<std::int32_t>(raw); }
};

/// An array of those.
struct Ints {
  const void* data;
  Index operator[](Index i) const {
    return this_call().is_wide ? static_cast<const Index*>(data)[i]
                               : static_cast<const int*>(data)[i];
  }
};

/// What a handle points to. Each class has a `kKind`, by which messages name it.
struct Object {
  Object() = default;
  Object(const Object&) = default;
  Object& operator=(const Object&) = default;
  virtual ~Object() = default;
};

void add_object(const Object* object, const char* kind);
[[nodiscard]] bool is_alive(const void* handle, const char* kind);
void check_object(const void* handle, const char* kind);
void destroy_object(const Object& object);

template <class T>
T* create(const T& initial) {
  T* object = new T(initial);
  add_object(object, T::kKind);
  return object;
}

template <class T>
void destroy(T& object) {
  destroy_object(object);
}

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  /// The part that a `libraryPropertyType` asks for.
  [[nodiscard]] int property(int type) const;
  /// As cuRAND, cuFFT and cuSPARSE pack it.
  [[nodiscard]] int number() const { return major * 1000 + minor * 100 + patch; }
};

/// `names` are shell patterns, separated by spaces. They lack the library's prefix and `_64`.
struct Call {
  const char* names;
  void* function;
};
using Calls = std::vector<Call>;

/// The status for the exception that is being handled.
[[nodiscard]] int status_of_exception();

template <class T>
struct Argument {
  using Raw = T;
  static T from(T value) { return value; }
};

template <class T>
struct Argument<T&> {
  using Raw = T*;
  static T& from(T* pointer) {
    if constexpr (std::is_base_of_v<Object, T>) {
      check_object(pointer, T::kKind);
    } else {
      require(pointer != nullptr);
    }
    return *pointer;
  }
};

template <auto function, auto... variant>
struct Adapter;

template <class... Parameters, void (*function)(Parameters...)>
struct Adapter<function> {
  static int call(typename Argument<Parameters>::Raw... raw) try {
    return function(Argument<Parameters>::from(raw)...), 0;
  } catch (...) {
    return status_of_exception();
  }
};

template <class Variant, class... Parameters, void (*function)(Variant, Parameters...),
          Variant variant>
struct Adapter<function, variant> {
  static int call(typename Argument<Parameters>::Raw... raw) try {
    return function(variant, Argument<Parameters>::from(raw)...), 0;
  } catch (...) {
    return status_of_exception();
  }
};

/// A `variant` becomes the function's first argument.
template <auto function, auto... variant>
Call call(const char* names) {
  return {names, reinterpret_cast<void*>(&Adapter<function, variant...>::call)};
}

/// For a function that returns something other than a status, and so is called as it is.
template <auto function>
Call raw_call(const char* names) {
  return {names, reinterpret_cast<void*>(function)};
}

/// For a call that only tunes or logs, and can change no result.
inline void accept_hint() {}

}  // namespace warpstep::libraries

// Refusals, and the objects that the program holds by handle.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

using wire::Status;

/// Ends the current API call with an error code.
struct Refusal {
  Status status;
  /// The rule that the call broke, where a finding may have to name it.
  std::string why;
};

[[noreturn]] void refuse(Status status, std::string why = {});

/// Reports a call that no correct program makes. `what` follows the call's name in the finding.
void report_mistake(const std::string& what, const char* fix);
/// Also reports the mistake, unless the handle is null.
[[noreturn]] void refuse_handle(const void* handle, Status status);

inline void require(bool condition, Status otherwise = Status::invalid_value) {
  if (!condition) refuse(otherwise);
}

/// For results that the caller may decline by passing null.
template <class T, class Value>
void give(T* result, Value value) {
  if (result != nullptr) *result = static_cast<T>(std::move(value));
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline std::byte* pointer_to(Address address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// State that outlives the program's own static destructors, which may still call the API.
template <class T>
T& immortal() {
  // Not on the heap, whose pages may be protected: see page_guard.hpp.
  alignas(T) static std::array<std::byte, sizeof(T)> storage;
  static T& instance = *new (storage.data()) T;
  return instance;
}

struct Context;

/// Its address is its handle. A handle is looked up before use, so a stale one is refused.
class Object {
 public:
  Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  /// Freed objects rest for a while, so that a stale handle does not name the next one made.
  static void* operator new(std::size_t size);
  static void operator delete(void* object);

  /// The context that takes this object with it when it is reset, if any.
  Context* context = nullptr;

 private:
  friend void adopt(std::unique_ptr<Object> object);
  friend void destroy(Object& object);
  friend void destroy_objects_of(const Context& context);

  /// Set if the program owns this object.
  std::unique_ptr<Object> self_;
  /// Orders destruction, which addresses would not do repeatably.
  std::uint64_t serial_ = 0;
};

[[nodiscard]] Object* find_object(const void* handle);

template <class T>
[[nodiscard]] T* find(const void* handle) {
  return dynamic_cast<T*>(find_object(handle));
}

template <class T>
[[nodiscard]] T& object(const void* handle) {
  T* found = find<T>(handle);
  if (found == nullptr) refuse_handle(handle, T::kBadHandle);
  return *found;
}

/// Keeps an object until the program destroys it, or its context goes.
void adopt(std::unique_ptr<Object> object);
/// Refuses an object that belongs to another, such as a child graph.
void destroy(Object& object);
void destroy_objects_of(const Context& context);

template <class T>
T& create(Context* context = nullptr) {
  auto owner = std::make_unique<T>();
  T& created = *owner;
  created.context = context;
  adopt(std::move(owner));
  return created;
}

}  // namespace warpstep::client

#include "runtime_shim/libraries/base/call.hpp"

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <map>
#include <mutex>

#include "runtime_shim/entry/stand_in.h"

namespace warpstep::libraries {
namespace {

using Text = std::array<char, 400>;

void report(const char* fix, const char* format, std::va_list arguments) {
  Text message{};
  (void)std::vsnprintf(message.data(), message.size(), format, arguments);
  warpstep_mistake(this_call().name, message.data(), fix);
}

struct Objects {
  std::mutex mutex;
  std::map<const void*, const char*> kinds;
};

/// Never destroyed, since programs destroy handles in their exit handlers.
Objects& objects() {
  static auto* const all = new Objects;
  return *all;
}

}  // namespace

CallInfo& this_call() {
  thread_local CallInfo call;
  return call;
}

void refuse(int status) { throw Refusal{status}; }

void require(bool condition, int status) {
  if (!condition) refuse(status);
}

void report_mistake(const char* fix, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  report(fix, format, arguments);
  va_end(arguments);
}

void mistake(const char* fix, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  report(fix, format, arguments);
  va_end(arguments);
  refuse();
}

void unsupported(const char* with) {
  Text what{};
  (void)std::snprintf(what.data(), what.size(), "%s with %s", this_call().name, with ? with : "");
  warpstep_unsupported(with != nullptr ? what.data() : this_call().name);
  refuse(statuses().not_supported);
}

Index checked_size(const char* name, Index size) {
  if (size < 0) mistake("Check the order of the arguments.", "is given %ld for %s", size, name);
  return size;
}

void check_enumerator(const char* name, int value, int first, int last) {
  if (value < first || value > last) {
    mistake("Pass one of the library's constants.", "is given %d for %s", value, name);
  }
}

void check_given(const char* name, const void* pointer) {
  if (pointer == nullptr) mistake("Pass its address.", "is given a null pointer for %s", name);
}

void check_leading_dimension(const char* matrix, Index leading, Index least) {
  if (leading >= std::max<Index>(least, 1)) return;
  mistake(
      "A leading dimension is the distance between the columns of a column-major matrix as it "
      "is stored, before any transposition, or between the rows of a row-major one.",
      "is given a leading dimension of %ld for %s, which needs at least %ld", leading, matrix,
      std::max<Index>(least, 1));
}

void add_object(const Object* object, const char* kind) {
  const std::lock_guard lock(objects().mutex);
  objects().kinds[object] = kind;
}

bool is_alive(const void* handle, const char* kind) {
  const std::lock_guard lock(objects().mutex);
  const auto found = objects().kinds.find(handle);
  return found != objects().kinds.end() && found->second == kind;
}

void check_object(const void* handle, const char* kind) {
  if (is_alive(handle, kind)) return;
  if (handle != nullptr) {
    report_mistake("Create it first, and destroy it only after its last use.",
                   "is given a %s that was destroyed or never created", kind);
  }
  refuse(statuses().no_handle);
}

void destroy_object(const Object& object) {
  {
    const std::lock_guard lock(objects().mutex);
    objects().kinds.erase(&object);
  }
  delete &object;
}

int Version::property(int type) const {
  require(type >= 0 && type <= 2);
  return std::array{major, minor, patch}[type];
}

int status_of_exception() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const std::exception&) {  // all that the standard library throws here is about size
    return statuses().out_of_memory;
  }
}

}  // namespace warpstep::libraries

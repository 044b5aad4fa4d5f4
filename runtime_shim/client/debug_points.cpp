#include "runtime_shim/client/debug_points.hpp"

#include <pthread.h>
#include <sys/prctl.h>

#include <cstdlib>
#include <map>

#include "runtime_shim/client/session.hpp"

// gdb's JIT interface: it finds these two symbols by name, and keeps a breakpoint in the function.
extern "C" {

struct JitEntry {
  JitEntry* next;
  JitEntry* previous;
  const void* image;
  std::uint64_t size;
};

struct JitDescriptor {
  enum Action : std::uint32_t { kNone, kRegister, kUnregister };
  std::uint32_t version;
  Action action;
  JitEntry* relevant;
  JitEntry* first;
};

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
__attribute__((used, visibility("default")))
JitDescriptor __jit_debug_descriptor{1, JitDescriptor::kNone, {}, {}};
__attribute__((used, noinline, visibility("default"))) void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
}

namespace warpstep::client {
namespace {

struct Image {
  wire::Bytes bytes;
  JitEntry entry{};
};

bool is_before_main = true;
bool has_deferred_code = false;

auto& images() { return immortal<std::multimap<wire::ModuleId, Image>>(); }

void announce(JitDescriptor::Action action, JitEntry& entry) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.relevant = &entry;
  __jit_debug_register_code();
}

void add_image(wire::ModuleId module, wire::Bytes bytes) {
  Image& image = images().emplace(module, Image{std::move(bytes)})->second;
  JitEntry*& first = __jit_debug_descriptor.first;
  image.entry = {first, nullptr, image.bytes.data(), image.bytes.size()};
  if (first != nullptr) first->previous = &image.entry;
  first = &image.entry;
  announce(JitDescriptor::kRegister, image.entry);
}

void drop_images(wire::ModuleId module) {
  for (auto [image, end] = images().equal_range(module); image != end; ++image) {
    JitEntry& entry = image->second.entry;
    if (entry.next != nullptr) entry.next->previous = entry.previous;
    (entry.previous != nullptr ? entry.previous->next : __jit_debug_descriptor.first) = entry.next;
    announce(JitDescriptor::kUnregister, entry);
  }
  images().erase(module);
}

/// A forked child gets a device of its own, so the parent's images describe nothing in it. Under
/// Yama it also loses the parent's leave for gdbserver to attach.
void start_afresh_in_child() {
  while (!images().empty()) drop_images(images().begin()->first);
  if (const char* service = std::getenv(wire::kDebugVariable)) {
    prctl(PR_SET_PTRACER, std::strtoul(service, nullptr, 10));
  }
}

__attribute__((constructor)) void prepare_debugger_for_fork() {
  if (is_debuggable()) pthread_atfork(nullptr, nullptr, start_afresh_in_child);
}

}  // namespace

void pass_debug_point(wire::DebugPoint point) {
  if (!is_debuggable() || !is_connected()) return;
  point.is_before_main = is_before_main;
  const wire::ModuleId module = point.module;
  if (point.kind == wire::DebugPoint::Kind::unloading) drop_images(module);
  wire::DebuggerOrder order = service().ask(std::move(point));
  if (!order.image.empty()) add_image(module, std::move(order.image));
  if (order.trap) asm volatile("int3");
}

void note_deferred_code() { has_deferred_code = true; }

void reach_main(Address main, bool uses_cuda) {
  is_before_main = false;
  if (!uses_cuda) return;
  (void)service();
  pass_debug_point({.kind = wire::DebugPoint::Kind::reached_main,
                    .main = main,
                    .has_deferred_code = has_deferred_code});
}

}  // namespace warpstep::client

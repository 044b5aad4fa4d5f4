#include "runtime_shim/client/call_site.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <map>

#include "runtime_shim/client/python_stack.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

// The linker's names for the bounds of this library's code.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, cert-dcl*)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char __etext[];
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, cert-dcl*)

namespace warpstep::client {
namespace {

constexpr std::size_t kMostFrames = 24;
/// Ends in zeros.
using Stack = std::array<Address, kMostFrames>;

struct Walk {
  /// The first frame to keep returns here; if 0, it is the one that a signal interrupted.
  Address first = 0;
  Stack stack{};
  std::size_t depth = 0;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  int interrupted = 0;
  const Address address = _Unwind_GetIPInfo(frame, &interrupted);
  if (address == 0) return _URC_END_OF_STACK;
  // A stand-in's calls have the client's own frames between them and the program's.
  if (walk.depth != 0 && address >= address_of(__ehdr_start) && address < address_of(__etext)) {
    return _URC_NO_REASON;
  }
  if (walk.depth != 0 || (walk.first == 0 ? interrupted != 0 : address == walk.first)) {
    // A return address may already belong to the line after the call.
    walk.stack[walk.depth++] = interrupted != 0 ? address : address - 1;
  }
  return walk.depth == kMostFrames ? _URC_END_OF_STACK : _URC_NO_REASON;
}

wire::Frame frame_at(Address address) {
  Dl_info symbol{};
  link_map* object = nullptr;
  if (dladdr1(pointer_to(address), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) ==
      0) {
    return {};
  }
  const char* name = object->l_name[0] == '\0' ? "/proc/self/exe" : object->l_name;
  std::array<char, PATH_MAX> path{};
  return {realpath(name, path.data()) != nullptr ? path.data() : name, address - object->l_addr};
}

struct Sites {
  /// By the native frames, and a hash of the rest.
  std::map<std::pair<Stack, std::size_t>, wire::SiteId> known;
  wire::SiteId count = 0;
};

std::size_t hash_of(const wire::DefineSite& site) {
  if (site.stand_in.empty() && site.script.empty()) return 0;
  const wire::Bytes bytes = wire::encode(site);
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

wire::SiteId site_from(Address first, const char* stand_in) {
  Walk walk{first};
  _Unwind_Backtrace(visit_frame, &walk);
  wire::DefineSite definition{.stand_in = stand_in, .script = python_stack()};
  auto& sites = immortal<Sites>();
  wire::SiteId& id = sites.known[{walk.stack, hash_of(definition)}];
  if (id != 0) return id;
  for (const Address address : std::span(walk.stack).first(walk.depth)) {
    if (!definition.script.empty() && is_in_python(address)) break;
    definition.frames.push_back(frame_at(address));
  }
  service().tell(std::move(definition));
  return id = ++sites.count;
}

wire::SiteId call_site() {
  CallInfo& call = this_thread().call;
  if (call.site == 0 && service().settings().capture_sites) {
    call.site = site_from(address_of(call.caller), call.stand_in);
  }
  return call.site;
}

std::string object_path(const void* address) { return frame_at(address_of(address)).object; }

}  // namespace warpstep::client

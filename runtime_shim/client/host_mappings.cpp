#include "runtime_shim/client/host_mappings.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string_view>

#include "runtime_shim/client/code_image.hpp"
#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/memory.hpp"

namespace warpstep::client {
namespace {

/// A line is "START-END rwxp OFFSET DEVICE INODE NAME".
HostMapping parse(std::string_view line) {
  char* next = nullptr;
  const Address start = std::strtoull(line.data(), &next, 16);
  const Address end = std::strtoull(next + 1, &next, 16);
  const std::string_view mode(next + 1, 4);
  return {.range = {start, end - start},
          .protection = (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0) |
                        (mode[2] == 'x' ? PROT_EXEC : 0),
          .is_shared = mode[3] == 's',
          .may_be_stack = line.ends_with(" [stack]")};
}

/// The C library puts a few closed pages below each thread's stack.
bool guards_stack(const HostMapping& below, const HostMapping& mapping) {
  constexpr std::uint64_t kWidestGuard = std::uint64_t{1} << 20;
  return below.protection == PROT_NONE && below.range.end() == mapping.range.address &&
         below.range.size <= kWidestGuard && !mapping.is_shared &&
         (mapping.protection & PROT_WRITE) != 0;
}

/// Seeks a thread's control block near `end`. It points to itself, and has the thread's variables
/// below it, at the same distances in every thread.
wire::Range thread_data_near(Address end, wire::Range mapping) {
  constexpr Address kAlignment = 64;
  constexpr Address kOwnVariables = 1024;
  thread_local char own = 0;
  const Address reach = address_of(__builtin_thread_pointer()) + kOwnVariables -
                        std::min(address_of(&own), address_of(&errno));
  const wire::Range sought =
      intersection(mapping, {page_of(end) - kPageSize, reach + 2 * kPageSize});
  for (Address at = sought.address; at + kAlignment <= sought.end(); at += kAlignment) {
    const auto* words = reinterpret_cast<const volatile Address*>(pointer_to(at));
    if (words[0] == at && words[2] == at) return {at - reach, reach + kPageSize};
  }
  return {};
}

/// As they would be without guards, which split mappings and may change their protection.
std::vector<HostMapping> all_mappings() {
  const wire::Bytes file = read_file(*"/proc/self/maps");
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  std::vector<HostMapping> all(1);
  bool follows_guard = false;
  for (std::size_t length = 0; (length = rest.find('\n')) != rest.npos;
       rest.remove_prefix(length + 1)) {
    HostMapping mapping = parse(rest.substr(0, length));
    const std::optional<Guard> guard = guard_at(mapping.range.address);
    if (guard) mapping.protection = guard->protection;
    HostMapping& last = all.back();
    const bool was_split = std::exchange(follows_guard, guard.has_value()) || guard;
    if (was_split && last.range.end() == mapping.range.address && !last.is_shared &&
        !mapping.is_shared && last.protection == mapping.protection) {
      last.range.size += mapping.range.size;
      last.may_be_stack |= mapping.may_be_stack;
    } else {
      all.push_back(mapping);
    }
  }
  return all;
}

}  // namespace

std::vector<HostMapping> host_mappings(wire::Range range) {
  std::vector<HostMapping> parts;
  HostMapping below;
  for (HostMapping mapping : all_mappings()) {
    const bool is_threads = guards_stack(std::exchange(below, mapping), mapping);
    const wire::Range part = intersection(mapping.range, range);
    if (part.size == 0) continue;
    if (is_threads) mapping.thread_data = thread_data_near(part.end() - 1, mapping.range);
    mapping.may_be_stack |= is_threads;
    mapping.range = part;
    parts.push_back(mapping);
  }
  return parts;
}

}  // namespace warpstep::client

#include "runtime_shim/client/host_mappings.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "runtime_shim/client/code_image.hpp"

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
          .is_main_stack = line.ends_with(" [stack]")};
}

}  // namespace

std::vector<HostMapping> host_mappings(wire::Range range) {
  const wire::Bytes file = read_file(*"/proc/self/maps");
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  std::vector<HostMapping> parts;
  for (std::size_t length = 0; (length = rest.find('\n')) != rest.npos;
       rest.remove_prefix(length + 1)) {
    HostMapping mapping = parse(rest.substr(0, length));
    mapping.range = intersection(mapping.range, range);
    if (mapping.range.size != 0) parts.push_back(mapping);
  }
  return parts;
}

}  // namespace warpstep::client

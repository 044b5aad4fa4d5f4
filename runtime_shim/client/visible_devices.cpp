#include "runtime_shim/client/visible_devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime_shim/client/session.hpp"

namespace warpstep::client {
namespace {

std::vector<int>& visible() { return immortal<std::vector<int>>(); }
int all_devices() { return static_cast<int>(service().settings().device_count); }

std::string hexadecimal(const std::array<char, 16>& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : uuid) text += {kDigits[byte >> 4], kDigits[byte & 15]};
  return text;
}

/// Any start of a UUID will do that only one device has.
std::optional<int> device_with_uuid(std::string start) {
  std::erase(start, '-');
  std::vector<int> matches;
  for (int device = 0; device < all_devices(); ++device) {
    if (hexadecimal(device_uuid(device)).starts_with(start)) matches.push_back(device);
  }
  return matches.size() == 1 && !start.empty() ? std::optional(matches[0]) : std::nullopt;
}

std::optional<int> device_named(const std::string& entry) {
  constexpr std::string_view kUuidPrefix = "GPU-";
  if (entry.starts_with(kUuidPrefix)) return device_with_uuid(entry.substr(kUuidPrefix.size()));
  char* end = nullptr;
  const long number = std::strtol(entry.c_str(), &end, 10);
  if (end == entry.c_str() || number < 0 || number >= all_devices()) return std::nullopt;
  return static_cast<int>(number);
}

/// As for the driver, the first entry that names no device ends the list.
Status read_list(const std::string& list) {
  for (std::size_t at = 0; at <= list.size();) {
    const std::size_t end = std::min(list.find(',', at), list.size());
    const std::optional<int> device = device_named(list.substr(at, end - at));
    if (!device) break;
    if (std::count(visible().begin(), visible().end(), *device) != 0) return Status::invalid_device;
    visible().push_back(*device);
    at = end + 1;
  }
  return visible().empty() ? Status::no_device : Status::success;
}

}  // namespace

Status find_visible_devices() {
  visible().clear();
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    visible().resize(static_cast<std::size_t>(all_devices()));
    std::iota(visible().begin(), visible().end(), 0);
    return Status::success;
  }
  const Status status = read_list(list);
  if (status != Status::success) {
    service().ask(wire::Report{wire::Report::Kind::note,
                               std::string("CUDA_VISIBLE_DEVICES=") + list +
                                   " leaves the program no device; unset it, or give --devices"});
  }
  return status;
}

int visible_device_count() { return static_cast<int>(visible().size()); }
int physical_device(int device) { return visible().at(static_cast<std::size_t>(device)); }

std::array<char, 16> device_uuid(int physical) {
  std::array<char, 16> uuid{"warpstep-gpu-"};
  uuid.back() = static_cast<char>(physical);
  return uuid;
}

}  // namespace warpstep::client

#include "cli/capture/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/capture/json_parts.hpp"
#include "ptx/bytes.hpp"

namespace warpstep::cli {
namespace {

using cli::json_of;

constexpr auto kPoolChanges = std::to_array<std::pair<PoolChange::Kind, std::string_view>>(
    {{PoolChange::Kind::add_heap, "heap"},
     {PoolChange::Kind::add_buffer, "buffer"},
     {PoolChange::Kind::remove_buffer, "free"}});

Json json_of(const Capture::PoolStep& step) {
  const auto* kind = std::find_if(kPoolChanges.begin(), kPoolChanges.end(),
                                  [&](const auto& row) { return row.first == step.change.kind; });
  return {{"kind", kind->second},
          {"address", step.change.address},
          {"size", step.change.size},
          {"frames", json_of(step.frames)}};
}

Capture::PoolStep pool_step_from(const Json& json) {
  const std::string name = text_field(json, "kind");
  const auto* kind = std::find_if(kPoolChanges.begin(), kPoolChanges.end(),
                                  [&](const auto& row) { return row.second == name; });
  if (kind == kPoolChanges.end()) throw Refusal("its list of pools is malformed");
  return {{kind->first, 0, number_field(json, "address"), number_field(json, "size")},
          frames_field(json, "frames")};
}

class Writer {
 public:
  Manifest write(const Capture& capture) && {
    Json json{{"units", Json::array()}};
    for (const Capture::Unit& unit : capture.units) {
      json["units"].push_back({{"name", unit.name},
                               {"ptx", blob(unit.ptx)},
                               {"code_address", unit.code_address},
                               {"variable_addresses", unit.variable_addresses}});
    }
    json["launch"] = launch_of(capture);
    json["gpu"] = capture.capability;
    json["resources"] = json_of(capture.resources);
    json["schedule"] = json_of(capture.schedule);
    json["added_checks"] = capture.added_checks;
    json["heap_bytes"] = capture.limits.heap_bytes;
    for (const Capture::Buffer& buffer : capture.buffers)
      json["memory"].push_back(buffer_of(buffer));
    for (const Capture::PoolStep& step : capture.pools) json["pools"].push_back(json_of(step));
    for (const auto& [path, text] : capture.sources) {
      json["sources"].push_back({{"path", path}, {"text", blob(text)}});
    }
    return {dump(json), std::move(blobs_)};
  }

 private:
  std::uint64_t blob(std::string_view bytes) { return blobs_.emplace_back(bytes).size(); }

  Json launch_of(const Capture& capture) {
    const Launch& launch = capture.launch;
    return {{"unit", capture.kernel_unit},
            {"kernel", capture.kernel},
            {"device", capture.device},
            {"grid", cli::json_of(launch.grid)},
            {"block", cli::json_of(launch.block)},
            {"cluster", cli::json_of(launch.cluster)},
            {"explicit_cluster", launch.explicit_cluster},
            {"cooperative", launch.cooperative},
            {"shared_bytes", launch.dynamic_shared_bytes},
            {"stack_bytes", launch.stack_bytes},
            {"arguments", blob(ptx::as_text(launch.arguments))},
            {"frames", json_of(capture.launched_at)}};
  }

  Json buffer_of(const Capture::Buffer& buffer) {
    const auto* kind = std::find_if(kMemoryKinds.begin(), kMemoryKinds.end(),
                                    [&](const auto& row) { return row.first == buffer.kind; });
    Json json{{"address", buffer.address},
              {"size", buffer.size},
              {"kind", kind != kMemoryKinds.end() ? kind->second : "device"},
              {"name", buffer.name},
              {"frames", json_of(buffer.allocated_at)}};
    if (buffer.device != 0) json["device"] = buffer.device;
    if (!buffer.is_readable) json["unreadable"] = true;
    if (!buffer.is_writable) json["unwritable"] = true;
    for (const Capture::Piece& piece : buffer.pieces) {
      json["pieces"].push_back({{"offset", piece.offset}, {"bytes", blob(piece.bytes)}});
    }
    if (!buffer.uninitialized.empty()) {
      json["uninitialized"] = blob(ptx::as_text(std::as_bytes(std::span(buffer.uninitialized))));
    }
    return json;
  }

  std::vector<std::string_view> blobs_;
};

class Reader {
 public:
  explicit Reader(const BlobReader& next_blob) : next_blob_(next_blob) {}

  Capture read(const Json& json) {
    Capture capture;
    for (const Json& unit : list_field(json, "units")) capture.units.push_back(unit_from(unit));
    read_launch(field(json, "launch"), capture);
    capture.capability = number_field<std::uint32_t>(json, "gpu");
    if (capture.capability != 0) {
      capture.launch.stack_bytes =
          number_field<std::uint32_t>(field(json, "launch"), "stack_bytes");
    }
    capture.resources = resources_field(json, "resources");
    capture.schedule = schedule_from(field(json, "schedule"));
    capture.added_checks = added_checks_of(json);
    capture.limits.heap_bytes = number_field(json, "heap_bytes");
    for (const Json& buffer : list_field(json, "memory")) {
      capture.buffers.push_back(buffer_from(buffer));
    }
    for (const Json& step : list_field(json, "pools"))
      capture.pools.push_back(pool_step_from(step));
    for (const Json& source : list_field(json, "sources")) {
      capture.sources[text_field(source, "path")] = blob(source, "text");
    }
    return capture;
  }

 private:
  std::string blob(const Json& object, const char* name) {
    return next_blob_(number_field(object, name));
  }

  template <class Element>
  std::vector<Element> array_blob(const Json& object, const char* name) {
    const std::string bytes = blob(object, name);
    if (bytes.size() % sizeof(Element) != 0)
      throw Refusal(fmt::format("\"{}\" has an odd size", name));
    std::vector<Element> elements(bytes.size() / sizeof(Element));
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(elements.data()));
    return elements;
  }

  Capture::Unit unit_from(const Json& json) {
    Capture::Unit unit{text_field(json, "name"), blob(json, "ptx"),
                       number_field(json, "code_address")};
    for (const Json& address : list_field(json, "variable_addresses")) {
      unit.variable_addresses.push_back(whole_number(address, "variable_addresses"));
    }
    return unit;
  }

  void read_launch(const Json& json, Capture& capture) {
    capture.kernel_unit = number_field<std::uint32_t>(json, "unit");
    if (capture.kernel_unit >= capture.units.size()) throw Refusal("it lacks its kernel's PTX");
    capture.kernel = text_field(json, "kernel");
    capture.launch = {.grid = dim3_field(json, "grid").value_or(Dim3{}),
                      .block = dim3_field(json, "block").value_or(Dim3{}),
                      .cluster = dim3_field(json, "cluster").value_or(Dim3{}),
                      .explicit_cluster = flag_field(json, "explicit_cluster"),
                      .cooperative = flag_field(json, "cooperative"),
                      .dynamic_shared_bytes = number_field<std::uint32_t>(json, "shared_bytes"),
                      .arguments = array_blob<std::byte>(json, "arguments")};
    capture.device = device_field(json);
    capture.launched_at = frames_field(json, "frames");
  }

  Capture::Buffer buffer_from(const Json& json) {
    const std::string kind_name = text_field(json, "kind");
    const auto* kind = std::find_if(kMemoryKinds.begin(), kMemoryKinds.end(),
                                    [&](const auto& row) { return row.second == kind_name; });
    if (kind == kMemoryKinds.end()) throw Refusal("it has memory of an unknown kind");
    Capture::Buffer buffer{number_field(json, "address"), number_field(json, "size"), kind->first,
                           text_field(json, "name"), frames_field(json, "frames")};
    buffer.device = device_field(json);
    buffer.is_readable = !flag_field(json, "unreadable");
    buffer.is_writable = !flag_field(json, "unwritable");
    const auto require_inside = [&](std::uint64_t least, std::uint64_t offset, std::uint64_t size) {
      if (offset < least || offset > buffer.size || size > buffer.size - offset) {
        throw Refusal("a range of memory lies outside its allocation");
      }
      return offset + size;
    };
    std::uint64_t end = 0;
    for (const Json& piece : list_field(json, "pieces")) {
      end = require_inside(end, number_field(piece, "offset"), number_field(piece, "bytes"));
      buffer.pieces.push_back({number_field(piece, "offset"), blob(piece, "bytes")});
    }
    end = 0;
    buffer.uninitialized = array_blob<Capture::Range>(json, "uninitialized");
    for (const auto& [offset, size] : buffer.uninitialized) end = require_inside(end, offset, size);
    return buffer;
  }

  const BlobReader& next_blob_;
};

}  // namespace

Manifest manifest_of(const Capture& capture) { return Writer().write(capture); }

Capture capture_from(std::string_view json, const BlobReader& next_blob) {
  return Reader(next_blob).read(parse_json(json));
}

}  // namespace warpstep::cli

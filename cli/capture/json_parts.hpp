// The JSON that both kinds of capture have. Reading throws Refusal.
#pragma once

#include <array>

#include "cli/report/json_fields.hpp"
#include "interpreter/device/options.hpp"
#include "interpreter/memory/global_memory.hpp"
#include "ptx/machine_code/resources.hpp"

namespace warpstep::cli {

inline constexpr auto kMemoryKinds = std::to_array<std::pair<MemoryKind, std::string_view>>({
    {MemoryKind::device, "device"},
    {MemoryKind::array, "array"},
    {MemoryKind::pinned, "pinned"},
    {MemoryKind::managed, "managed"},
    {MemoryKind::registered, "registered"},
    {MemoryKind::variable, "variable"},
    {MemoryKind::constant, "constant"},
    {MemoryKind::heap, "heap"},
    {MemoryKind::internal, "internal"},
});

[[nodiscard]] Json json_of(const std::vector<SourcePlace>& frames);
[[nodiscard]] std::vector<SourcePlace> frames_field(const Json& object, const char* name);
[[nodiscard]] Json json_of(const Schedule& schedule);
[[nodiscard]] Schedule schedule_from(const Json& json);
[[nodiscard]] Json json_of(const ptx::ResourceTable& table);
[[nodiscard]] ptx::ResourceTable resources_field(const Json& object, const char* name);
[[nodiscard]] std::vector<std::string> added_checks_of(const Json& capture);
[[nodiscard]] int device_field(const Json& object);

}  // namespace warpstep::cli

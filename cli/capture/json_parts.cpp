#include "cli/capture/json_parts.hpp"

#include "cli/options/options.hpp"
#include "text/text.hpp"

namespace warpstep::cli {

Json json_of(const std::vector<SourcePlace>& frames) {
  Json list = Json::array();
  for (const SourcePlace& frame : frames) list.push_back(cli::json_of(frame));
  return list;
}

std::vector<SourcePlace> frames_field(const Json& object, const char* name) {
  std::vector<SourcePlace> frames;
  for (const Json& frame : list_field(object, name)) frames.push_back(place_from(frame));
  return frames;
}

Json json_of(const Schedule& schedule) {
  Json json{{"seed", schedule.seed},
            {"simt", schedule.simt == Simt::stack ? "stack" : "independent"},
            {"first_launch", schedule.first_launch},
            {"first_switch", schedule.first_switch}};
  if (schedule.switches) json["switches"] = format_ranges(*schedule.switches);
  return json;
}

Schedule schedule_from(const Json& json) {
  Schedule schedule;
  schedule.seed = number_field(json, "seed");
  schedule.simt = text_field(json, "simt") == "stack" ? Simt::stack : Simt::independent;
  schedule.first_launch = number_field(json, "first_launch");
  schedule.first_switch = number_field(json, "first_switch");
  if (const std::string switches = text_field(json, "switches"); !switches.empty()) {
    schedule.switches = parse_ranges(switches, kMaxSwitches);
    if (!schedule.switches) throw Refusal("its list of switches is malformed");
  }
  return schedule;
}

Json json_of(const ptx::ResourceTable& table) {
  Json list = Json::array();
  for (const auto& [kernel, resources] : table) {
    Json entry{
        {"kernel", kernel}, {"registers", resources.registers}, {"barriers", resources.barriers}};
    for (const auto& [function, bytes] : resources.frames) {
      entry["stack_frames"].push_back({{"function", function}, {"bytes", bytes}});
    }
    list.push_back(std::move(entry));
  }
  return list;
}

ptx::ResourceTable resources_field(const Json& object, const char* name) {
  ptx::ResourceTable table;
  for (const Json& entry : list_field(object, name)) {
    ptx::KernelResources& resources = table[text_field(entry, "kernel")];
    resources.registers = number_field<std::uint32_t>(entry, "registers");
    resources.barriers = number_field<std::uint8_t>(entry, "barriers");
    for (const Json& frame : list_field(entry, "stack_frames")) {
      resources.frames[text_field(frame, "function")] = number_field<std::uint32_t>(frame, "bytes");
    }
  }
  return table;
}

std::vector<std::string> added_checks_of(const Json& capture) {
  // Whoever left the field out reported by default some of what is now strict.
  if (field(capture, "added_checks").is_null()) return {"strict"};
  std::vector<std::string> names;
  for (const Json& name : list_field(capture, "added_checks")) {
    if (!name.is_string()) throw Refusal("its list of checks is malformed");
    names.push_back(name.get<std::string>());
  }
  return names;
}

int device_field(const Json& object) {
  const std::uint64_t device = number_field(object, "device");
  if (device >= kMaxDevices) throw Refusal("it names a device that cannot exist");
  return static_cast<int>(device);
}

}  // namespace warpstep::cli

// The commands that look back over the whole run.
#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <cstring>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/text.hpp"
#include "gdbstub/trails/origin.hpp"
#include "gdbstub/trails/writes.hpp"
#include "gdbstub/values/arithmetic.hpp"
#include "interpreter/checks/nan/float_layout.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

const timeline::Log& log_of(const Call& call) {
  Timeline& timeline = call.target().timeline;
  if (!timeline.goes_back()) throw CommandError(reach_text(timeline));
  return timeline.log();
}

/// What the words ADDRESS SIZE [TYPE] name.
struct Subject {
  explicit Subject(const Call& call) {
    if (call.words.size() < 2) throw BadUsage{};
    const std::string_view address = call.words[0];
    const auto number =
        address.starts_with("0x") ? parse_number(address.substr(2), 16) : parse_number(address);
    const auto named = call.words.size() > 2 ? ptx::type_named(call.words[2]) : ptx::Type::b8;
    range = {call.behind_shadow(number.value_or(0)), read_number(call.words[1])};
    if (!number || !named || range.size == 0 || ptx::size_of(*named) - 1 >= 8) throw BadUsage{};
    type = *named;
    const auto found = locate(call.target(), range, call.controller().focus());
    if (!found)
      throw CommandError("That is not in the device's memory or registers at this moment.");
    location = *found;
  }

  [[nodiscard]] std::string text_of(const Write& write) const {
    constexpr std::size_t kMostElements = 4;
    const std::size_t size = ptx::size_of(type);
    const std::uint64_t skip = write.range.begin - location.range.begin;
    const bool is_whole = skip % size == 0 && write.bytes.size() % size == 0;
    const std::size_t step = is_whole ? size : 1;
    std::vector<std::string> elements;
    for (std::size_t at = 0; at < write.bytes.size() && elements.size() < kMostElements;
         at += step) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &write.bytes[at], step);
      elements.push_back(is_whole ? number_text(bits, type) : fmt::format("{:#04x}", bits));
    }
    if (elements.size() * step < write.range.size()) elements.emplace_back("...");
    const std::string index = !is_whole           ? fmt::format("from byte {}: ", skip)
                              : range.size > size ? fmt::format("[{}] = ", skip / size)
                                                  : "";
    return index + join(elements, ", ");
  }

  MemoryRange range;
  ptx::Type type = ptx::Type::b8;
  Location location;
};

std::string writer_text(Target& target, const Write& write) {
  if (write.kind == Write::Kind::transfer) return transfer_text(target.host_frames, *write.work);
  if (write.kind == Write::Kind::host) return "the host or another process, directly";
  if (write.kind == Write::Kind::assignment) return "an assignment in gdb";
  const Work& work = *target.timeline.log().launches.at(write.lane.grid).work;
  return fmt::format("{}  {}{}  {}", launch_text(work),
                     lane_name(std::get<Launch>(work.action), write.lane),
                     write.lane_count > 1 ? fmt::format(" and {} more", write.lane_count - 1) : "",
                     source_line(write.stack));
}

/// Puts the device back at the moment where the user has it.
class Excursion {
 public:
  explicit Excursion(Target& target) : target_(target), moment_(target.device.position()) {}
  Excursion(const Excursion&) = delete;
  Excursion& operator=(const Excursion&) = delete;
  ~Excursion() {
    try {
      target_.seek(moment_);
    } catch (const std::exception&) {
      target_.timeline.head_for(target_.timeline.end());
    }
  }

 private:
  Target& target_;
  std::uint64_t moment_;
};

}  // namespace

std::string launches_command(const Call& call) {
  Target& target = call.target();
  const timeline::Log& log = log_of(call);
  std::vector<Row> rows{{"", "Launch", "Kernel", "GridDim", "BlockDim", "State", "Launched at"}};
  for (const auto& [id, record] : log.launches) {
    const Work& work = *record.work;
    const auto& launch = std::get<Launch>(work.action);
    const char* state = record.has_faulted ? "faulted"
                        : !record.program  ? (record.end ? "dropped" : "queued")
                        : record.end       ? "ended"
                                           : "running";
    const auto parent = log.launches.find(work.parent);
    rows.push_back({target.device.grids().contains(id) ? "*" : "", to_string(work.number),
                    ptx::short_name(launch.kernel.entry.function().name), to_string(launch.grid),
                    to_string(launch.block), state,
                    parent != log.launches.end()
                        ? "launch " + to_string(parent->second.work->number)
                        : host_line(target.host_frames, work.site)});
  }
  const std::string reach = reach_text(target.timeline);
  return (rows.size() == 1 ? "There has been no launch.\n" : tabulate(rows)) +
         (reach.empty() ? "" : reach + "\n");
}

std::string launch_command(const Call& call) {
  if (call.words.size() != 1) throw BadUsage{};
  for (const auto& [id, record] : log_of(call).launches) {
    if (to_string(record.work->number) != call.text) continue;
    if (!record.program) throw CommandError(fmt::format("Launch {} has not begun.", call.text));
    if (record.begin < call.target().timeline.start()) break;
    call.controller().aim_at_launch(id);
    return fmt::format("The next `reverse-continue` goes to the start of launch {}.\n", call.text);
  }
  const std::string reach = reach_text(call.target().timeline);
  throw CommandError(fmt::format("There is no launch {} to go to; `monitor launches` lists them.{}",
                                 call.text, reach.empty() ? "" : " " + reach));
}

std::string history_command(const Call& call) {
  // gdb cannot interrupt a command, so a long list comes in parts.
  constexpr auto kPatience = std::chrono::seconds(1);
  constexpr std::size_t kMostBytes = 1 << 20;
  log_of(call);
  if (call.words.size() > 4) throw BadUsage{};
  const Subject subject(call);
  if (subject.location.space == ptx::Space::param) {
    throw CommandError("That is an argument of the launch, which nothing writes.");
  }
  Target& target = call.target();
  const std::uint64_t now = target.device.position();
  const Excursion excursion(target);
  WriteSearch search(target, subject.location,
                     call.words.size() == 4 ? std::min(read_number(call.words[3]), now) : now);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::string text;
  while (!search.is_over() && text.size() < kMostBytes &&
         std::chrono::steady_clock::now() < deadline) {
    for (const Write& write : search.next()) {
      text += fmt::format("{}  {}\n", writer_text(target, write), subject.text_of(write));
    }
  }
  if (search.is_over()) return text + search.ending() + "\n";
  return text + fmt::format("For earlier writes: monitor history {:#x} {} {} {}\n",
                            subject.range.address, subject.range.size, ptx::name_of(subject.type),
                            search.reached());
}

std::string origin_command(const Call& call) {
  log_of(call);
  if (call.words.size() > 3) throw BadUsage{};
  const Subject subject(call);
  if (subject.range.size > sizeof(std::uint64_t)) {
    throw CommandError("That holds several values: name one element or member.");
  }
  Target& target = call.target();
  const std::string bytes =
      target.memory.read(subject.range, target.memory.viewer(call.controller().focus()));
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const std::optional<checks::FloatLayout> layout = checks::float_layout(subject.type);
  const bool is_odd = layout && layout->count == 1 && !std::isfinite(layout->value(bits, 0));
  const std::string heading = ptx::size_of(subject.type) == bytes.size()
                                  ? "The value " + number_text(bits, subject.type)
                                  : "The value";
  call.controller().aim([&target, location = subject.location, is_odd,
                         heading](const Interrupted& interrupted) {
    const std::uint64_t now = target.device.position();
    const Trail trail = find_origin(target, location, is_odd, interrupted);
    target.seek(trail.lane ? trail.moment : now);
    return Stop{Stop::Reason::signal, trail.lane,
                (trail.text.starts_with(' ') ? heading + " was\n" : "") + trail.text, Signal::none};
  });
  return "The next `reverse-continue` goes to where that value came from.\n";
}

}  // namespace warpstep::gdb

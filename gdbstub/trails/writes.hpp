// Finds the writes to a location, from a moment backwards.
#pragma once

#include "gdbstub/target/location.hpp"

namespace warpstep::gdb {

struct Write {
  enum class Kind : std::uint8_t { statement, async_copy, transfer, host, assignment };
  Kind kind = Kind::statement;
  /// Device::position() while it happened.
  std::uint64_t position = 0;
  /// The part of the location that it wrote, and what that held afterwards.
  timeline::Range range;
  std::string bytes;

  /// By a kernel: the last of the lanes that wrote there, and its calls from the inside out.
  LaneId lane;
  unsigned lane_count = 0;
  /// That lane's part of `range`.
  timeline::Range lane_range;
  std::vector<const Instruction*> stack;
  /// For an asynchronous copy: the position of its statement, and what it read, if it is a copy.
  std::uint64_t issued = 0;
  std::optional<Location> source;
  /// For a transfer.
  std::shared_ptr<const Work> work;
  /// What to add to `range` for the address that was used, which may be another mapping's.
  std::uint64_t shift = 0;
};

/// It leaves the device at some other moment.
class WriteSearch {
 public:
  WriteSearch(Target& target, const Location& location, std::uint64_t before);

  /// The writes of one more piece of the past, newest first. There may be none.
  [[nodiscard]] std::vector<Write> next();
  [[nodiscard]] bool is_over() const { return !ending_.empty(); }
  /// What there was before all those writes, as a sentence.
  [[nodiscard]] const std::string& ending() const { return ending_; }
  /// The moment that it has got back to.
  [[nodiscard]] std::uint64_t reached() const { return before_; }

 private:
  /// The end of the last piece before `before_` that may have written there, or 0.
  [[nodiscard]] std::uint64_t last_chance() const;
  /// The allocation's entry, if it was made at or after that position.
  [[nodiscard]] const timeline::Entry* birth_since(std::uint64_t position) const;

  Target& target_;
  const timeline::Log& log_;
  Location location_;
  std::vector<timeline::Range> aliases_;
  timeline::Footprint footprint_;
  std::uint64_t before_;
  bool is_allocated_ = true;
  std::string ending_;
};

inline constexpr std::string_view kAstray =
    "The run did not repeat itself here, so the trail is lost.";

}  // namespace warpstep::gdb

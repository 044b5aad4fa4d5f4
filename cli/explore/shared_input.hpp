// The stdin that every schedule gets. warpstep takes from its own no more than some schedule has
// read, so the rest is left for whoever reads next, as in a shell's `while read` loop.
#pragma once

#include <string>
#include <string_view>

#include "cli/system/files.hpp"

namespace warpstep::cli {

class SharedInput {
 public:
  /// With `is_empty`, stdin is left alone.
  explicit SharedInput(bool is_empty) : has_ended_(is_empty) {}

  /// All that has been seen so far.
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// A schedule has read this far.
  void note_read(std::size_t size);
  /// Call when stdin is readable, and a schedule has read all of text().
  void look_further();

 private:
  std::string text_;
  /// How much of the text is gone from stdin.
  std::size_t taken_ = 0;
  bool has_ended_;
};

/// One schedule's end of it: a pipe that is filled only when it is empty.
class InputPipe {
 public:
  explicit InputPipe(SharedInput& input);

  /// Passes on what there is room for.
  void feed();
  /// Has read all that the input has seen, and may want more.
  [[nodiscard]] bool is_starved() const;
  /// Becomes writable when feed() has something to do; else -1.
  [[nodiscard]] int descriptor() const { return is_starved() ? -1 : pipe.writer.get(); }
  /// Tells the input how far the schedule has read.
  void account();

  Pipe pipe;

 private:
  SharedInput& input_;
  std::size_t fed_ = 0;
  std::size_t read_ = 0;
};

}  // namespace warpstep::cli

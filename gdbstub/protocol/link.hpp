#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gdbstub/protocol/framing.hpp"

namespace warpstep::gdb {

/// A connection's bytes.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// What has arrived, which is empty only without `wait`. Nothing once the other side has gone.
  virtual std::optional<std::string> receive(bool wait) = 0;
  /// Bytes for a side that has gone are dropped.
  virtual void send(std::string_view bytes) = 0;
  /// False where the packets only pass from one part of warpstep to another.
  [[nodiscard]] virtual bool is_worth_logging() const { return true; }
};

/// Packets over a stream, with acknowledgements until they are turned off.
class Link {
 public:
  /// `peer` names the other side in the log.
  Link(Stream& stream, std::string_view peer, std::size_t max_size)
      : stream_(stream), peer_(peer), deframer_(max_size) {}

  /// A packet, an interrupt, or one that cannot be read.
  [[nodiscard]] std::optional<Message> receive(bool wait);
  void send(std::string_view payload);
  void stop_acknowledging() { acknowledges_ = false; }
  [[nodiscard]] bool is_closed() const { return closed_; }

 private:
  /// Whether the message is for our caller.
  bool acknowledge(const Message& message);

  Stream& stream_;
  std::string_view peer_;
  Deframer deframer_;
  std::string last_sent_;
  bool acknowledges_ = true;
  bool closed_ = false;
};

}  // namespace warpstep::gdb

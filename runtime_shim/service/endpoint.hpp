// The service's end of one process's channel.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "runtime_shim/service/descriptor.hpp"
#include "runtime_shim/wire/channel.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

/// Never waits in the middle of a request: a debugger may have stopped the thread that writes it.
/// Throws wire::BrokenConnection.
class ChannelEnd {
 public:
  /// `stop` becomes readable when the service is shutting down.
  ChannelEnd(Descriptor socket, int stop, const wire::Settings& settings, int memory_file);
  ChannelEnd(const ChannelEnd&) = delete;
  ChannelEnd& operator=(const ChannelEnd&) = delete;
  ~ChannelEnd();

  [[nodiscard]] std::optional<wire::Envelope> next_request();
  void reply(std::uint32_t mailbox, wire::Bytes bytes);
  void send_more(std::uint32_t mailbox);

  /// Watches the ring for some microseconds. Returns whether anything came.
  [[nodiscard]] bool spin() const;
  /// Until something comes, the time is up, or the connection ends.
  void sleep(std::optional<std::chrono::microseconds> limit);
  /// As of the last sleep.
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  [[nodiscard]] bool is_stopping() const { return is_stopping_; }

  [[nodiscard]] wire::MirrorLine& mirror_line() { return channel_->mirrors; }

  /// For the Decoder.
  void read(void* data, std::size_t size);

 private:
  struct LongReply {
    wire::Bytes bytes;
    std::size_t sent = 0;
  };

  [[nodiscard]] bool has_news() const { return channel_->requests.written() != seen_; }
  [[nodiscard]] std::uint64_t available() const { return seen_ - position_; }
  [[nodiscard]] std::optional<wire::Envelope> gather_large_request();
  void release_room();
  /// Returns whether that was the last part.
  bool send_part(std::uint32_t mailbox, LongReply& reply);

  Descriptor socket_;
  int stop_;
  wire::Channel* channel_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t seen_ = 0;
  /// Of the request whose header has been read.
  std::optional<std::uint64_t> size_;
  wire::Bytes large_request_;
  std::map<std::uint32_t, LongReply> long_replies_;
  bool is_closed_ = false;
  bool is_stopping_ = false;
};

}  // namespace warpstep::service

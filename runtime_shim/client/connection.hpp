// The client's end of the channel. Every function needs the Lock.
#pragma once

#include <memory>
#include <vector>

#include "runtime_shim/client/object.hpp"
#include "runtime_shim/wire/channel.hpp"

namespace warpstep::client {

class Connection {
 public:
  /// Null if no service is listening.
  [[nodiscard]] static std::unique_ptr<Connection> open();

  Connection(int socket, const wire::Files& files);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  [[nodiscard]] const wire::Settings& settings() const { return settings_; }
  [[nodiscard]] const model::DeviceModel& gpu() const { return gpu_; }
  /// The file that holds pinned and managed memory.
  [[nodiscard]] int memory_file() const { return memory_file_; }

  [[nodiscard]] wire::MirrorLine& mirror_line() { return channel_->mirrors; }

  void tell(wire::Request request) { post({kPromptMailbox, std::move(request)}); }

  /// For what the service answers at once.
  template <class Request>
  typename Request::Reply ask(Request request) {
    tell(std::move(request));
    return wire::decode<typename Request::Reply>(collect(kPromptMailbox));
  }

  /// For what may take long: other threads make their calls meanwhile.
  template <class Request>
  typename Request::Reply await(Request request) {
    return wire::decode<typename Request::Reply>(exchange_unlocked(std::move(request)));
  }

  /// For the Encoder.
  void write(const void* data, std::size_t size);

 private:
  static constexpr std::uint32_t kPromptMailbox = 0;

  void post(const wire::Envelope& envelope);
  void flush();
  void wait_for_room();
  wire::Bytes exchange_unlocked(wire::Request request);
  wire::Bytes collect(std::uint32_t mailbox);

  int socket_;
  int memory_file_;
  wire::Channel* channel_;
  wire::Settings settings_;
  model::DeviceModel gpu_ = model::device_model(settings_.capability);
  std::uint64_t written_ = 0;
  /// The ring is known to have room up to here.
  std::uint64_t writable_ = wire::Ring::kCapacity;
  std::vector<std::uint32_t> free_mailboxes_;
};

}  // namespace warpstep::client

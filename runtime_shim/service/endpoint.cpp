#include "runtime_shim/service/endpoint.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace warpstep::service {

ChannelEnd::ChannelEnd(Descriptor socket, int stop, const wire::Settings& settings, int memory_file)
    : socket_(std::move(socket)), stop_(stop) {
  const Descriptor file(memfd_create("warpstep-channel", MFD_CLOEXEC));
  if (ftruncate(file.get(), sizeof(wire::Channel)) != 0) {
    throw wire::BrokenConnection("no memory for the channel");
  }
  channel_ = wire::map_channel(file.get());
  channel_->settings = settings;
  is_closed_ = !wire::send_files(socket_.get(), {file.get(), memory_file});
}

ChannelEnd::~ChannelEnd() { munmap(channel_, sizeof *channel_); }

void ChannelEnd::read(void* data, std::size_t size) {
  if (size > std::min(available(), wire::Ring::kCapacity)) {
    throw wire::BrokenConnection("a truncated message");
  }
  channel_->requests.get(position_, static_cast<std::byte*>(data), size);
  position_ += size;
}

void ChannelEnd::release_room() {
  channel_->requests.release(position_);
  if (channel_->client_needs_room.load() && channel_->client_needs_room.exchange(false)) {
    channel_->room.raise();
  }
}

std::optional<wire::Envelope> ChannelEnd::next_request() {
  seen_ = channel_->requests.written();
  if (!size_) {
    if (available() < sizeof(std::uint64_t)) return std::nullopt;
    read(&size_.emplace(), sizeof(std::uint64_t));
  }
  if (*size_ > wire::Ring::kCapacity / 2) return gather_large_request();
  if (available() < *size_) return std::nullopt;
  size_.reset();
  wire::Envelope envelope;
  wire::Decoder<ChannelEnd>{*this}(envelope);
  release_room();
  return envelope;
}

std::optional<wire::Envelope> ChannelEnd::gather_large_request() {
  const std::size_t have = large_request_.size();
  const std::uint64_t size = size_.value_or(0);
  const std::size_t part = std::min({available(), size - have, wire::Ring::kCapacity});
  large_request_.resize(have + part);
  read(large_request_.data() + have, part);
  release_room();
  if (have + part < size) return std::nullopt;
  size_.reset();
  return wire::decode<wire::Envelope>(std::exchange(large_request_, {}));
}

bool ChannelEnd::send_part(std::uint32_t mailbox, LongReply& reply) {
  if (mailbox >= wire::Channel::kMailboxes) throw wire::BrokenConnection("an unknown mailbox");
  wire::Mailbox& box = channel_->mailboxes[mailbox];
  const std::size_t part = std::min(reply.bytes.size() - reply.sent, wire::Mailbox::kCapacity);
  box.size = reply.bytes.size();
  std::copy_n(reply.bytes.data() + reply.sent, part, box.bytes.data());
  box.filled.raise();
  reply.sent += part;
  return reply.sent == reply.bytes.size();
}

void ChannelEnd::reply(std::uint32_t mailbox, wire::Bytes bytes) {
  LongReply whole{std::move(bytes)};
  if (!send_part(mailbox, whole)) long_replies_[mailbox] = std::move(whole);
}

void ChannelEnd::send_more(std::uint32_t mailbox) {
  if (send_part(mailbox, long_replies_[mailbox])) long_replies_.erase(mailbox);
}

bool ChannelEnd::spin() const {
  return wire::spin_until([this] { return has_news(); });
}

void ChannelEnd::sleep(std::optional<std::chrono::microseconds> limit) {
  constexpr long kMillion = 1'000'000;
  channel_->service_sleeps.store(true);
  if (has_news()) limit.emplace(0);
  const long microseconds = limit ? limit->count() : 0;
  const timespec timeout{microseconds / kMillion, microseconds % kMillion * 1000};
  std::array<pollfd, 2> watched{{{socket_.get(), POLLIN, 0}, {stop_, POLLIN, 0}}};
  ppoll(watched.data(), watched.size(), limit ? &timeout : nullptr, nullptr);
  channel_->service_sleeps.store(false);
  is_stopping_ = watched[1].revents != 0;
  if (watched[0].revents == 0) return;
  std::array<char, 64> doorbells{};
  const ssize_t count = recv(socket_.get(), doorbells.data(), doorbells.size(), MSG_DONTWAIT);
  is_closed_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

}  // namespace warpstep::service

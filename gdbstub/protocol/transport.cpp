#include "gdbstub/protocol/transport.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <set>
#include <stdexcept>
#include <utility>

#include "gdbstub/protocol/socket_owner.hpp"

// NOLINTBEGIN(bugprone-unused-return-value): Asio also returns the error_code that it is given.
namespace warpstep::gdb {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;

/// The program that we start must not keep gdb's connection or port open.
void keep_from_children(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

asio::ip::address_v6 as_version6(const asio::ip::address& address) {
  return address.is_v6() ? address.to_v6()
                         : asio::ip::make_address_v6(asio::ip::v4_mapped, address.to_v4());
}

SocketAddress socket_address(const tcp::endpoint& endpoint) {
  return {as_version6(endpoint.address()).to_bytes(), endpoint.port()};
}

bool is_loopback(const asio::ip::address& address) {
  const asio::ip::address_v6 wide = as_version6(address);
  return wide.is_v4_mapped() ? asio::ip::make_address_v4(asio::ip::v4_mapped, wide).is_loopback()
                             : wide.is_loopback();
}

class SocketStream : public Stream {
 public:
  SocketStream(Socket socket, std::set<Socket*>& open) : socket_(std::move(socket)), open_(open) {
    keep_from_children(socket_.native_handle());
    socket_.non_blocking(true);
    open_.insert(&socket_);
  }
  ~SocketStream() override { open_.erase(&socket_); }

  std::optional<std::string> receive(bool wait) override {
    error_code error;
    socket_.non_blocking(!wait, error);
    const std::size_t size = socket_.read_some(asio::buffer(buffer_), error);
    if (error && error != asio::error::would_block && error != asio::error::interrupted) {
      open_.erase(&socket_);
      return std::nullopt;
    }
    if (size == 0 && wait) return receive(wait);
    return std::string(buffer_.data(), size);
  }

  void send(std::string_view bytes) override {
    error_code error;
    socket_.non_blocking(false, error);
    do {
      bytes.remove_prefix(asio::write(socket_, asio::buffer(bytes.data(), bytes.size()), error));
    } while (error == asio::error::interrupted);
  }

 private:
  Socket socket_;
  std::set<Socket*>& open_;
  std::array<char, 2 * kMaxPacketSize> buffer_{};
};

}  // namespace

class Transport::Parts {
 public:
  [[noreturn]] void refuse(const error_code& error) const {
    const bool is_busy = error == asio::error::address_in_use;
    throw std::runtime_error("cannot listen for gdb on " + place + ": " + error.message() +
                             (is_busy ? "; choose another port with --port, or 0 for any free one"
                                      : "; check --listen and --port"));
  }

  /// Whoever connects can read and write the files of the user who runs warpstep.
  [[nodiscard]] bool admits(const tcp::socket& socket) {
    error_code error;
    const tcp::endpoint peer = socket.remote_endpoint(error);
    const tcp::endpoint own = error ? peer : socket.local_endpoint(error);
    if (error) return false;
    const std::optional<uid_t> user = socket_owner(socket_address(peer), socket_address(own));
    // A stranger may have written packets and closed already, so only another machine gets in
    // without an owner.
    if (!user) return !is_loopback(own.address()) && peer.address() != own.address();
    if (*user == geteuid() || guests.contains(*user)) return true;
    if (refused.insert(*user).second) {
      spdlog::warn(
          "refused a connection to gdb's port from user {0}; `--allow-user {0}` would give that "
          "user control of the program, and of your files",
          *user);
    }
    return false;
  }

  asio::io_context context{1};
  tcp::acceptor acceptor{context};
  std::string place;
  bool is_listening = false;
  std::set<Socket*> open;
  std::set<uid_t> guests;
  std::set<uid_t> refused;
};

Transport::Transport(const std::string& address, std::uint16_t port, std::set<uid_t> guests)
    : parts_(std::make_unique<Parts>()) {
  parts_->guests = std::move(guests);
  parts_->place = address + " port " + std::to_string(port);
  error_code error;
  const tcp::endpoint endpoint(
      asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address, error), port);
  tcp::acceptor& acceptor = parts_->acceptor;
  if (!error) acceptor.open(endpoint.protocol(), error);
  if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.non_blocking(true, error);
  if (error) parts_->refuse(error);
  keep_from_children(acceptor.native_handle());
  if (is_loopback(endpoint.address())) return;
  spdlog::warn(
      "whoever can reach {} from another machine gets control of the program, and of your files; "
      "an SSH tunnel to loopback lets in only you",
      address);
}

Transport::~Transport() = default;

std::uint16_t Transport::port() const { return parts_->acceptor.local_endpoint().port(); }

void Transport::listen() {
  error_code error;
  parts_->acceptor.listen(tcp::acceptor::max_listen_connections, error);
  if (error) parts_->refuse(error);
  parts_->is_listening = true;
}

void Transport::stop_listening() {
  error_code ignored;
  parts_->acceptor.close(ignored);
  parts_->is_listening = false;
}

std::unique_ptr<Stream> Transport::accept() {
  while (parts_->is_listening) {
    error_code error;
    tcp::socket socket = parts_->acceptor.accept(error);
    if (error) break;
    if (!parts_->admits(socket)) continue;
    socket.set_option(tcp::no_delay(true), error);
    return std::make_unique<SocketStream>(Socket(std::move(socket)), parts_->open);
  }
  return nullptr;
}

std::unique_ptr<Stream> Transport::adopt(int descriptor) {
  return std::make_unique<SocketStream>(Socket(parts_->context, {AF_UNIX, 0}, descriptor),
                                        parts_->open);
}

void Transport::wait(std::optional<std::chrono::milliseconds> limit) {
  const auto nothing = [](const error_code& /*error*/) {};
  asio::io_context& context = parts_->context;
  const auto busy = asio::make_work_guard(context);
  if (parts_->is_listening) parts_->acceptor.async_wait(tcp::acceptor::wait_read, nothing);
  for (Socket* socket : parts_->open) socket->async_wait(Socket::wait_read, nothing);
  context.restart();
  limit ? context.run_one_for(*limit) : context.run_one();

  error_code ignored;
  parts_->acceptor.cancel(ignored);
  for (Socket* socket : parts_->open) socket->cancel(ignored);
  context.poll();
}

void Transport::wake() {
  asio::post(parts_->context, [] {});
}

}  // namespace warpstep::gdb
// NOLINTEND(bugprone-unused-return-value)

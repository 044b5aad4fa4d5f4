#include "runtime_shim/service/service.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <list>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>

#include "runtime_shim/service/python_settings.hpp"
#include "runtime_shim/service/served_process.hpp"
#include "text/text.hpp"

namespace warpstep::service {
namespace {

std::string audit_library() { return library_folder() + "/libwarpstep_audit.so"; }

/// What an entry of LD_AUDIT must be like, if `path` is not. There is no escaping, and the loader
/// would go on without the library.
std::string loader_obstacle(std::string_view path) {
  constexpr std::size_t kLongestEntry = 254;
  if (path.size() > kLongestEntry) {
    return "that is shorter by " + counted(path.size() - kLongestEntry, "byte");
  }
  if (path.find(':') != std::string_view::npos) return "without a colon";
  for (const std::string name : {"ORIGIN", "LIB", "PLATFORM"}) {
    for (const std::string& token : {"$" + name, "${" + name + "}"}) {
      if (path.find(token) != std::string_view::npos) return "without " + token;
    }
  }
  return "";
}

std::string unique_socket_name() {
  std::uint64_t salt = 0;
  if (getrandom(&salt, sizeof salt, 0) < 0) salt = 0;
  // The process id alone may repeat among containers that share a network.
  return "warpstep-" + std::to_string(getpid()) + "-" + std::to_string(salt);
}

/// Ours first, and the user's own kept; that of an enclosing warpstep is dropped.
std::string audit_list() {
  std::string list = audit_library();
  const char* inherited = std::getenv("LD_AUDIT");
  for (const std::string_view entry : split(inherited != nullptr ? inherited : "", ':')) {
    if (!entry.empty() && !entry.ends_with("/libwarpstep_audit.so")) list.append(":").append(entry);
  }
  return list;
}

/// The client library becomes NVTX's tool, in front of the user's own.
void add_nvtx_settings(std::vector<std::string>& settings) {
  constexpr std::string_view kClient = "/libwarpstep_client.so";
  const std::string name = "NVTX_INJECTION64_PATH";
  const char* own = std::getenv(name.c_str());
  if (own != nullptr && !std::string_view(own).ends_with(kClient)) {
    settings.push_back(std::string(wire::kNvtxToolVariable).append("=").append(own));
  }
  settings.push_back(name + "=" + library_folder().append(kClient));
}

}  // namespace

class Service::Parts {
 public:
  Parts(Options options, Listener& listener)
      : options_(std::move(options)),
        surroundings_{options_,
                      listener,
                      [this](const std::string& text) { note(text); },
                      exports_,
                      std::hash<std::string>()(name_),
                      stop_.get()} {
    if (socket_.get() < 0 || stop_.get() < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot listen for the program");
    }
    acceptor_ = std::thread([this] { accept_all(); });
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  ~Parts() {
    eventfd_write(stop_.get(), 1);
    acceptor_.join();
    for (Server& server : servers_) server.thread.join();
  }

  [[nodiscard]] std::vector<std::string> environment() const {
    const std::string debuggable = options_.debuggable ? std::to_string(getpid()) : "";
    std::vector<std::string> all = python_settings(options_);
    if (options_.is_checked) add_nvtx_settings(all);
    all.push_back("LD_AUDIT=" + audit_list());
    all.push_back(std::string(wire::kServiceVariable).append("=").append(name_));
    all.push_back(std::string(wire::kDebugVariable).append("=").append(debuggable));
    all.push_back(std::string(wire::kWatchVariable) + (options_.watch_host_accesses ? "=1" : "="));
    return all;
  }

  void wait_until_idle() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return connected_ == 0; });
  }

 private:
  struct Server {
    std::thread thread;
    bool is_done = false;
  };

  void note(const std::string& text) {
    const std::lock_guard lock(notes_mutex_);
    if (notes_.insert(text).second) surroundings_.listener.note(text);
  }

  void accept_all() {
    std::array<pollfd, 2> watched{{{socket_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
    while (watched[1].revents == 0) {
      if (poll(watched.data(), watched.size(), -1) <= 0 || watched[0].revents == 0) continue;
      Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      ucred peer{};
      socklen_t size = sizeof peer;
      if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) continue;
      // An abstract socket has no permissions of its own.
      if (peer.uid == geteuid() || peer.uid == 0) {
        start_server(std::move(connection), peer.pid);
      } else if (is_descendant(peer.pid)) {
        surroundings_.listener.cannot_run(executable_of(peer.pid) + " runs as user " +
                                          std::to_string(peer.uid) +
                                          ", and is not served; start warpstep as that user");
      }
    }
  }

  void start_server(Descriptor connection, pid_t pid) {
    const std::lock_guard lock(mutex_);
    servers_.remove_if([](Server& server) {
      if (server.is_done) server.thread.join();
      return server.is_done;
    });
    ++connected_;
    Server& server = servers_.emplace_back();
    server.thread = std::thread([this, &server, pid, socket = std::move(connection)]() mutable {
      serve(std::move(socket), pid);
      const std::lock_guard done(mutex_);
      server.is_done = true;
      --connected_;
      idle_.notify_all();
    });
  }

  void serve(Descriptor socket, pid_t pid) {
    try {
      ServedProcess(surroundings_, std::move(socket), pid).serve();
    } catch (const std::exception& error) {
      surroundings_.listener.cannot_run(std::string("cannot serve a process: ") + error.what());
    }
  }

  Options options_;
  std::string name_ = unique_socket_name();
  Descriptor socket_{wire::listen_at(name_)};
  Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  Exports exports_;
  Surroundings surroundings_;

  std::mutex notes_mutex_;
  std::set<std::string> notes_;

  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t connected_ = 0;
  std::list<Server> servers_;
  std::thread acceptor_;
};

Service::Service(const Options& options, Listener& listener) {
  const std::string library = audit_library();
  if (access(library.c_str(), R_OK) != 0) {
    throw std::runtime_error(library + " is missing; install warpstep again");
  }
  if (const std::string obstacle = loader_obstacle(library); !obstacle.empty()) {
    throw std::runtime_error("the loader cannot use " + library + "; move warpstep to a path " +
                             obstacle);
  }
  parts_ = std::make_unique<Parts>(options, listener);
}

Service::~Service() = default;

std::vector<std::string> Service::environment() const { return parts_->environment(); }
void Service::wait_until_idle() { parts_->wait_until_idle(); }

bool has_cuda_loaded(pid_t process) {
  std::ifstream maps("/proc/" + std::to_string(process) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("/libwarpstep_client.so")) return true;
  }
  return false;
}

std::string library_folder() {
  std::string prefix = executable_of(getpid());
  for (int level = 0; level < 2; ++level) prefix.resize(std::min(prefix.rfind('/'), prefix.size()));
  return prefix + "/lib/warpstep";
}

}  // namespace warpstep::service

#include "runtime_shim/client/stand_in.hpp"

#include <algorithm>
#include <cstring>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/session.hpp"

namespace warpstep::client {
namespace {

/// As floats a NaN and a huge number, as integers -1 and a huge number. With the zeros of the first
/// run, a comparison sees both sides.
constexpr std::array<std::byte, 2> kFillers = {std::byte{0xff}, std::byte{0x7b}};

auto& unreleased() { return immortal<std::vector<StandIn>>(); }

void check_reach(const StandInView& view, int device, wire::Misuse::Kind access) {
  const wire::Range hull = hull_of(view);
  if (hull.size == 0) return;
  const Allocation* allocation = allocation_at(hull.address);
  const bool fits =
      allocation != nullptr && hull.size <= allocation->address + allocation->size - hull.address;
  CallInfo& call = this_thread().call;
  const wire::SiteId whole = call.site;
  if (!fits && service().settings().capture_sites) {
    const std::string argument = std::string(call.name) + ", argument " + view.name;
    call.site = site_from(address_of(call.caller), argument.c_str());
  }
  check_range(hull, access);
  call.site = whole;
  if (access_of(*allocation, device) == kNoAccess) {
    report_mistake("is given memory of another device, to which it has no peer access",
                   "Keep the arguments on the stream's device, or enable peer access.");
    refuse(Status::illegal_address);
  }
}

Address address_within(const std::vector<wire::Range>& runs, std::uint64_t offset) {
  auto run = runs.begin();
  for (; offset >= run->size; ++run) offset -= run->size;
  return run->address + offset;
}

bool do_the_same(const StandInRun& a, const StandInRun& b) {
  const auto same_runs = [](const auto& x, const auto& y) { return x.store.runs == y.store.runs; };
  return a.given == b.given && a.fetched == b.fetched &&
         std::ranges::equal(a.outputs, b.outputs, same_runs);
}

void mark_differences(StandInRun& first, const std::vector<StandInRun>& repetitions) {
  for (std::size_t index = 0; index < first.outputs.size(); ++index) {
    auto& [store, size] = first.outputs[index];
    if (!store.unwritten.empty()) continue;
    for (std::uint64_t at = 0; at < store.bytes.size(); at += size) {
      const auto differs = [&, &bytes = store.bytes, size = size](const StandInRun& other) {
        return std::memcmp(&bytes[at], &other.outputs[index].store.bytes[at], size) != 0;
      };
      if (std::ranges::none_of(repetitions, differs)) continue;
      if (store.unwritten.empty() || store.unwritten.back().end() != at) {
        store.unwritten.push_back({at, 0});
      }
      store.unwritten.back().size += size;
    }
  }
}

bool compute(const StandIn& work, StandInRun& run) {
  const CallInfo outer = this_thread().call;
  const bool has_computed = [&] {
    const Unlock unlock;
    return work.compute(&run, work.closure, run.original != nullptr);
  }();
  this_thread().call = outer;
  return has_computed && !run.refusal;
}

/// Finds the outputs that depend on unwritten inputs. If more than values does, that is a finding.
void follow_unwritten(const StandIn& work, StandInRun& first, Address unwritten) {
  std::vector<StandInRun> repetitions;
  for (const std::byte filler : kFillers) {
    StandInRun& again =
        repetitions.emplace_back(StandInRun{first.queue, first.call, first.device, &first, filler});
    if (!compute(work, again) || !do_the_same(first, again)) {
      return service().tell(
          wire::Misuse{wire::Misuse::Kind::unwritten, {unwritten, 1}, first.call.site});
    }
  }
  mark_differences(first, repetitions);
}

}  // namespace

StandInWork::~StandInWork() {
  if (given_.release != nullptr) unreleased().push_back(given_);
}

void StandInWork::release_closures() {
  const std::vector<StandIn> due = [] {
    const Lock lock;
    return std::exchange(unreleased(), {});
  }();
  for (const StandIn& work : due) work.release(work.closure);
}

void StandInWork::bind(const Stream& stream) {
  site_ = call_site();
  device_ = stream.context->device;
}

void StandInWork::run(Queue& queue) const {
  CallInfo& call = this_thread().call;
  const CallInfo outer = call;
  StandInRun run{
      queue,
      {.name = name_.c_str(), .caller = outer.caller, .site = site_, .stand_in = name_.c_str()},
      device_};
  if (!compute(given_, run)) throw run.refusal.value_or(Refusal{Status::unknown});
  if (run.first_unwritten) follow_unwritten(given_, run, *run.first_unwritten);
  call.site = site_;
  if (run.workspace.size != 0) {
    queue.submit(wire::Fill{{run.workspace.address}, {run.workspace.size}, 0, 0});
  }
  for (StandInRun::Output& output : run.outputs) queue.submit(std::move(output.store));
  call.site = outer.site;
}

}  // namespace warpstep::client

using namespace warpstep;
using namespace warpstep::client;

void StandInRun::fetch(const StandInView& view, std::byte* packed) {
  // A repetition may make up a wild address, which is only a difference from the first run.
  if (original == nullptr) check_reach(view, device, wire::Misuse::Kind::read);
  const Raised unseen(this_thread().waits_unseen);
  for (const Piece& piece : pieces_of(view)) {
    const std::size_t known = fetched.size();
    fetched.insert(fetched.end(), piece.runs.begin(), piece.runs.end());
    if (original != nullptr) {
      require(fetched.size() <= original->fetched.size() &&
              std::equal(piece.runs.begin(), piece.runs.end(), &original->fetched[known]));
    }
    const wire::Progress reply = wait_for({queue.submit(wire::Fetch{piece.runs})});
    require(reply.downloaded.size() == piece.bytes, Status::context_destroyed);
    std::memcpy(packed, reply.downloaded.data(), piece.bytes);
    for (const auto [offset, size] : reply.unwritten) {
      if (!first_unwritten) first_unwritten = address_within(piece.runs, offset);
      if (original != nullptr) std::fill_n(packed + offset, size, filler);
    }
    packed += piece.bytes;
  }
}

void StandInRun::store(const StandInView& view, const std::byte* packed) {
  if (original == nullptr) check_reach(view, device, wire::Misuse::Kind::write);
  for (Piece& piece : pieces_of(view)) {
    outputs.push_back({{std::move(piece.runs), {packed, packed + piece.bytes}}, view.element_size});
    packed += piece.bytes;
  }
}

void StandInRun::use_workspace(Address address, std::int64_t size) {
  const std::int64_t stride = 1;
  const StandInView view{address, 1, 1, &size, &stride, "the workspace"};
  if (original == nullptr) check_reach(view, device, wire::Misuse::Kind::write);
  workspace = hull_of(view);
}

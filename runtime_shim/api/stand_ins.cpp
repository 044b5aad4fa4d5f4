// The entry points of entry/stand_in.h.
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/operation.hpp"
#include "runtime_shim/client/stand_in.hpp"

using namespace warpstep::client;

namespace {

/// After the first refusal, nothing more of the run happens.
template <class Step>
bool take_step(StandInRun& run, Step step) {
  if (run.refusal) return false;
  const auto body = [&] {
    try {
      step();
    } catch (const Refusal& refusal) {
      run.refusal = refusal;
    }
  };
  this_thread().call = run.call;
  if (const Status status = run_call(body); status != Status::success) run.refusal = {status};
  return !run.refusal;
}

}  // namespace

int warpstep_stand_in(void* stream, const StandIn* work) {
  this_thread().call = {
      .name = work->name, .caller = __builtin_return_address(0), .stand_in = work->name};
  auto owned = std::make_shared<StandInWork>(*work);
  const Status status = run_call([&] {
    Stream& target = stream_for(stream);
    owned->bind(target);
    enqueue(target, StandInOp{owned});
  });
  {
    const Lock lock;
    owned.reset();
  }
  StandInWork::release_closures();
  return static_cast<int>(status);
}

bool warpstep_fetch(StandInRun* run, const StandInView* view, void* packed) {
  return take_step(*run, [&] { run->fetch(*view, static_cast<std::byte*>(packed)); });
}

void warpstep_store(StandInRun* run, const StandInView* view, const void* packed) {
  take_step(*run, [&] { run->store(*view, static_cast<const std::byte*>(packed)); });
}

void warpstep_spoil(StandInRun* run, const StandInView* view, const void* packed) {
  const std::size_t earlier = run->outputs.size();
  warpstep_store(run, view, packed);
  for (auto& [store, size] : std::span(run->outputs).subspan(earlier)) {
    store.unwritten = {{0, store.bytes.size()}};
  }
}

void warpstep_use_workspace(StandInRun* run, std::uint64_t address, std::int64_t size) {
  take_step(*run, [&] { run->use_workspace(address, size); });
}

void warpstep_give(StandInRun* run, const void* bytes, std::uint64_t size) {
  run->given.append(static_cast<const char*>(bytes), size);
}

void warpstep_mistake(const char* call, const char* message, const char* fix) {
  this_thread().call = {.name = call, .caller = __builtin_return_address(0), .stand_in = call};
  run_call([&] { report_mistake(message, fix); });
}

void warpstep_unsupported(const char* what) {
  this_thread().call = {.name = what, .caller = __builtin_return_address(0)};
  run_call([&] { unsupported(what); });
}

void warpstep_take_findings(void (*take)(const char* text)) {
  this_thread().call = {.name = "a test's end"};
  std::string text;
  run_call([&] {
    if (!is_connected()) return;
    finish_work();
    text = service().ask(warpstep::wire::TakeFindings{});
  });
  take(text.c_str());
}

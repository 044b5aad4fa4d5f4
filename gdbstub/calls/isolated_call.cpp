#include "gdbstub/calls/isolated_call.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "gdbstub/calls/journal.hpp"
#include "interpreter/device/observer_list.hpp"
#include "interpreter/execution/executor.hpp"
#include "interpreter/lowering/lower.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

/// gdb cannot interrupt a call, so one that does not end is given up.
constexpr auto kPatience = std::chrono::seconds(5);
constexpr std::size_t kMostOutput = 1 << 16;
constexpr std::uint64_t kAlignment = 16;

class IsolatedServices final : public DeviceServices {
 public:
  std::string output;

  void print(std::string_view text) override {
    output += text.substr(0, kMostOutput - output.size());
  }
  Address allocate(WarpContext& /*warp*/, std::uint64_t /*size*/,
                   std::uint64_t /*alignment*/) override {
    throw CallError("it allocates memory");
  }
  bool free(WarpContext& /*warp*/, Address /*address*/) override {
    throw CallError("it frees memory");
  }
  Address allocate_internal(WarpContext& /*warp*/, std::uint64_t /*size*/) override {
    refuse_work();
  }
  void free_internal(Address /*address*/) override { refuse_work(); }
  StreamId new_stream() override { refuse_work(); }
  const Program& program(WarpContext& /*warp*/, const Kernel& /*kernel*/) override {
    refuse_work();
  }
  WorkId submit(WarpContext& /*warp*/, Work /*work*/) override { refuse_work(); }
  std::optional<Dim3> cancel_cluster(WarpContext& /*warp*/) override {
    throw CallError("it cancels a cluster");
  }

 private:
  [[noreturn]] static void refuse_work() { throw CallError("it launches work of its own"); }
};

/// Puts back what was written while it listened, and stops what would give a lone lane a result
/// that the program never could get.
class Warden final : public Observer {
 public:
  explicit Warden(const GlobalMemory& memory) : memory_(memory) {}

  [[nodiscard]] Interest interest() const override { return {.sync = true, .global_writes = true}; }
  void on_sync(WarpContext& /*warp*/, const SyncEvent& event) override {
    using Kind = SyncEvent::Kind;
    if (event.kind != Kind::fence && event.kind != Kind::frame_begin && event.kind != Kind::exit)
      refuse();
  }
  void on_mask_problem(WarpContext& /*warp*/, const MaskProblem& /*problem*/) override { refuse(); }
  void on_async(WarpContext& /*warp*/, const AsyncEvent& /*event*/) override { refuse(); }
  void on_access(WarpContext& /*warp*/, MemoryAccess& access) override {
    journal_.save(memory_, access);
  }

 private:
  [[noreturn]] static void refuse() { throw CallError("it works together with other threads"); }

  const GlobalMemory& memory_;
  Journal journal_;
};

std::string declaration_of(const ptx::Variable& variable, std::string_view name) {
  return fmt::format(".param .align {} .b8 {}[{}]", variable.alignment, name, variable.size);
}

/// A kernel whose one local array covers all that the lane has, so that the callee's frames lie
/// beyond it. It leaves the result at `result_address`.
std::string caller_text(const IsolatedCall& call, std::uint64_t result_address) {
  const ptx::Module& module = *call.function.unit->ptx;
  const ptx::Function& callee = call.function.function();
  std::vector<std::string> formals;
  std::vector<std::string> actuals;
  std::string code;
  for (std::size_t index = 0; index < callee.parameters.size(); ++index) {
    actuals.push_back(fmt::format("argument{}", index));
    formals.push_back(declaration_of(callee.parameters[index], actuals.back()));
    code += formals.back() + ";\n";
    for (std::size_t at = 0; at < call.arguments[index].size(); ++at) {
      code += fmt::format("st.param.b8 [{}+{}], {};\n", actuals.back(), at,
                          static_cast<unsigned char>(call.arguments[index][at]));
    }
  }
  const std::uint64_t size = callee.results.empty() ? 0 : callee.results.front().size;
  const std::string result = size == 0 ? "" : declaration_of(callee.results.front(), "result");
  code += size == 0 ? "call " : result + ";\ncall (result), ";
  code += fmt::format("callee, ({});\n", join(actuals, ", "));
  for (std::uint64_t at = 0; at < size; ++at) {
    code += fmt::format("ld.param.b8 %byte, [result+{}];\nst.local.b8 [own+{}], %byte;\n", at,
                        result_address + at);
  }
  return fmt::format(
      ".version {}.{}\n.target {}\n.address_size 64\n.extern .func {} callee({});\n"
      ".visible .entry caller() {{\n.local .align {} .b8 own[{}];\n.reg .b16 %byte;\n{}ret;\n}}\n",
      module.version / 10, module.version % 10, to_string(module.target),
      size == 0 ? "" : "(" + result + ")", join(formals, ", "), kAlignment,
      result_address + size + 1, code);
}

std::shared_ptr<const Program> lower_beside(const Device& device, const Kernel& kernel,
                                            const Program& running) {
  // Giving such a variable memory would move every later allocation.
  const auto static_address = [&](const Unit& /*unit*/, const ptx::Variable& variable) -> Address {
    for (const FunctionInfo& function : running.functions) {
      for (std::size_t index = 0; index < function.variables.size(); ++index) {
        if (&function.body->variables[index] == &variable) return function.variables[index].offset;
      }
    }
    throw CallError("it has a static variable that this kernel does not use");
  };
  return lower(kernel, {.isa = device.options().isa,
                        .static_address = static_address,
                        .gpu = running.gpu,
                        .beside = &running});
}

/// Makes the block that of the new grid, with the lane alone in it and its memory as it was.
Warp& enter_alone(WarpContext& context, const Grid& grid, Block& block, const Viewer& viewer) {
  const Block& original = *viewer.view.block;
  const Warp& own = *viewer.view.warp;
  block.prepared_for = 0;
  prepare_block(context, grid, block, original.index);
  block.shared.resize(std::max(block.shared.size(), original.shared.size()));
  std::ranges::copy(original.shared, block.shared.begin());
  for (Warp& warp : block.warps) {
    warp.live = warp.paths.front().lanes = warp.index == own.index ? lane_bit(viewer.lane) : 0;
    if (warp.live == 0) warp.paths.clear();
  }
  block.live_warps = block.ready_warps = lane_bit(own.index);
  return block.warps[own.index];
}

}  // namespace

std::uint64_t extra_address(const Viewer& viewer) {
  return round_up(viewer.view.warp->local_stride, kAlignment);
}

CallResult run_isolated(Device& device, const Viewer& viewer, const IsolatedCall& call) {
  const ptx::Function& callee = call.function.function();
  const std::uint64_t result_address =
      round_up(extra_address(viewer) + call.extra.size(), kAlignment);
  try {
    Unit unit{.ptx = ptx::Module::parse("the call", caller_text(call, result_address))};
    unit.functions = {call.function, {&unit, 1}};
    Grid grid = *viewer.view.grid;
    grid.program =
        lower_beside(device, {grid.program->kernel.module, unit.functions.back()}, *grid.program);

    BlockTable blocks = device.blocks();
    IsolatedServices services;
    Environment environment{.memory = &device.memory(), .blocks = &blocks, .services = &services};
    const auto context = std::make_unique<WarpContext>(environment);
    Warden warden(device.memory());
    ObserverList observers(*context);
    observers.add(warden);

    Block& block = blocks[viewer.view.block->slot];
    Warp& warp = enter_alone(*context, grid, block, viewer);
    const Warp& own = *viewer.view.warp;
    const auto local = [&] {
      return warp.local.data() + std::size_t{viewer.lane} * warp.local_stride;
    };
    // Where frames are on a stack, they get their memory only when they are entered.
    warp.local_stride =
        static_cast<std::uint32_t>(std::max<std::uint64_t>(warp.local_stride, result_address));
    warp.local.resize(std::size_t{kWarpSize} * warp.local_stride);
    std::copy_n(own.local.data() + std::size_t{viewer.lane} * own.local_stride, own.local_stride,
                local());
    std::ranges::copy(std::as_bytes(std::span(call.extra)), local() + extra_address(viewer));

    context->enter(grid, block, warp);
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!warp.paths.empty()) {
      run_warp(*context);
      if (std::chrono::steady_clock::now() > deadline) {
        throw CallError(fmt::format("it has not returned after {} seconds", kPatience.count()));
      }
    }
    const std::uint64_t size = callee.results.empty() ? 0 : callee.results.front().size;
    return {{reinterpret_cast<const char*>(local() + result_address), size},
            std::move(services.output)};
  } catch (const FaultRaised& raised) {
    throw CallError("it faults: " + raised.fault.reason);
  } catch (const ptx::Error& error) {
    throw CallError(error.what());
  }
}

}  // namespace warpstep::gdb

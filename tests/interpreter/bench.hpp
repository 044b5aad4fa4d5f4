// Runs small PTX kernels on a device of their own.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "interpreter/device/device.hpp"

namespace warpstep::test {

using Words = std::vector<std::uint32_t>;

/// A kernel `k` with `body`. It starts with %out at its buffer, %t as the thread's index in the
/// grid and %mine at that thread's word.
inline std::string kernel(const std::string& body, const std::string& before = "") {
  return ".version 8.0\n.target sm_90\n.address_size 64\n" + before + R"(
.visible .entry k(.param .u64 buffer) {
  .reg .pred %p<8>;
  .reg .b32 %r<16>, %t;
  .reg .b64 %rd<8>, %out, %mine;
  ld.param.u64 %out, [buffer];
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %t, %tid.x;
  mad.lo.u32 %t, %r0, %r1, %t;
  mul.wide.u32 %rd0, %t, 4;
  add.s64 %mine, %out, %rd0;
)" + body +
         "\n  ret;\n}\n";
}

class Bench {
 public:
  Bench(const std::string& ptx, std::size_t words, DeviceOptions options = {})
      : device(std::move(options)),
        module_(device.load({ptx::Module::parse("test.ptx", ptx)})),
        buffer_(device.allocate({.size = 4 * words})) {}

  WorkId submit(std::uint32_t blocks, std::uint32_t threads, StreamId stream = 0) {
    return submit(blocks, Dim3{threads}, stream);
  }

  WorkId submit(std::uint32_t blocks, Dim3 block, StreamId stream = 0) {
    Launch launch{.kernel = {module_, module_->find_function("k").value()},
                  .grid = {blocks},
                  .block = block,
                  .arguments = std::vector<std::byte>(8)};
    std::memcpy(launch.arguments.data(), &buffer_->address, 8);
    return device.submit({.action = std::move(launch), .stream = stream});
  }

  Progress finish() {
    Progress progress = Progress::running;
    while (progress == Progress::running) progress = device.advance();
    return progress;
  }

  Progress run(std::uint32_t blocks, std::uint32_t threads) {
    submit(blocks, threads);
    return finish();
  }

  [[nodiscard]] Words words() const {
    Words words(buffer_->size / 4);
    std::memcpy(words.data(), buffer_->bytes, buffer_->size);
    return words;
  }

  void set_words(const Words& words) const {
    std::memcpy(buffer_->bytes, words.data(), buffer_->size);
  }

  Device device;

 private:
  std::shared_ptr<const LinkedModule> module_;
  const Allocation* buffer_;
};

/// Every fidelity on every vector ISA that this CPU has, the exact portable one first.
inline std::vector<DeviceOptions> every_mode(const Schedule& schedule = {}) {
  std::vector<DeviceOptions> modes;
  for (const VectorIsa isa : {VectorIsa::portable, VectorIsa::avx2, VectorIsa::avx512}) {
    for (const Fidelity fidelity : {Fidelity::exact, Fidelity::optimized}) {
      if (is_available(isa))
        modes.push_back({.schedule = schedule, .fidelity = fidelity, .isa = isa});
    }
  }
  return modes;
}

template <class Value>
Words words_of(std::uint32_t count, Value value) {
  Words words;
  for (std::uint32_t i = 0; i < count; ++i) words.push_back(value(i));
  return words;
}

}  // namespace warpstep::test

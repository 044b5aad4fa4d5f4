// A random program with several streams, which notes the device's state at random moments.
#pragma once

#include "interpreter/timeline/timeline.hpp"
#include "tests/interpreter/random_kernel.hpp"

namespace warpstep::test {

struct Sighting {
  std::uint64_t position = 0;
  /// Of the warps, their blocks, and the allocations that come and go.
  std::uint64_t digest = 0;
  /// The arrays that are always there.
  std::vector<Words> arrays;
};

class RandomRun {
 public:
  static constexpr unsigned kArrays = 4;

  RandomRun(std::uint64_t seed, const TimelineOptions& options)
      : device({.schedule = {.seed = seed % 3 == 0 ? seed : 0}, .fidelity = Fidelity::exact}),
        timeline(Timeline::start(device, options)),
        random_(seed) {
    // Each thread mixes its own word with a neighbour's in another array.
    const std::string stencil = kernel(R"(
      ld.global.u64 %rd1, [%out]; add.s64 %rd1, %rd1, %rd0; ld.global.u32 %r2, [%rd1+20];
      ld.global.u32 %r3, [%mine+16]; mad.lo.u32 %r3, %r3, 33, %r2; st.global.u32 [%mine+16], %r3;)");
    const std::string heap = kernel(R"(
      { .param .u64 size; .param .u64 got; st.param.u64 [size], 48; call (got), malloc, (size);
        ld.param.u64 %rd1, [got]; }
      st.u32 [%rd1], %t; atom.global.add.u32 %r2, [counter], 1; st.global.u32 [%mine+16], %r2;
      and.b32 %r3, %t, 1; setp.eq.u32 %p0, %r3, 0; @%p0 ret;
      { .param .u64 old; st.param.u64 [old], %rd1; call free, (old); })",
                                    ".global .u32 counter = 7;\n"
                                    ".extern .func (.param .u64 r) malloc(.param .u64 n);\n"
                                    ".extern .func free(.param .u64 p);\n");
    for (const std::string& ptx : {stencil, heap, Generator(seed).module()}) {
      modules_.push_back(device.load({ptx::Module::parse("test.ptx", ptx)}));
    }
    for (unsigned index = 0; index < kArrays; ++index) {
      const MemoryKind kind = index == 0 ? MemoryKind::pinned : MemoryKind::device;
      arrays.push_back(device.allocate({.size = 4 * kWords, .kind = kind})->address);
    }
    for (unsigned call = 0; call < 40; ++call) make_call();
    run_until(kAllWork);
  }

  [[nodiscard]] Sighting look() {
    Sighting sighting{device.position()};
    const auto add = [&](std::span<const std::byte> bytes) {
      const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      sighting.digest = mix_bits(sighting.digest + std::hash<std::string_view>{}(text));
    };
    for (const Block& block : device.blocks()) {
      if (block.grid == 0) continue;
      add(block.shared);
      for (const Warp& warp : block.warps) {
        for (const Path& path : warp.paths) add(std::as_bytes(std::span(&path.next, 1)));
        add(warp.local);
        add(std::as_bytes(std::span(warp.registers)));
      }
    }
    for (const auto& [address, allocation] : device.memory().allocations()) {
      add(std::as_bytes(std::span(&address, 1)));
      if (allocation.kind != MemoryKind::pinned) add({allocation.bytes, allocation.size});
    }
    for (const Address array : arrays) {
      std::memcpy(sighting.arrays.emplace_back(kWords).data(), device.memory().bytes_at(array, 1),
                  4 * kWords);
    }
    // The device sees the host's writes when the next work begins.
    if (!device.now().is_mid_turn) sighting.arrays.front().clear();
    return sighting;
  }

  Device device;
  Timeline& timeline;
  std::vector<Address> arrays;
  std::vector<Sighting> sightings;

 private:
  Address some_array() { return arrays[random_.below(kArrays)]; }
  /// Past the pointer that an array starts with.
  Address some_place() { return some_array() + 16 + 4 * random_.below(kWords / 2); }

  void submit(decltype(Work::action) action) {
    last_ = device.submit({std::move(action), random_.below(3), {random_.one_in(3) ? last_ : 0}});
  }

  void launch(unsigned module, Address array, std::uint32_t blocks, std::uint32_t threads) {
    Launch launch{.kernel = {modules_[module], modules_[module]->find_function("k").value()},
                  .grid = {blocks},
                  .block = {threads},
                  .arguments = std::vector<std::byte>(8)};
    std::memcpy(launch.arguments.data(), &array, 8);
    submit(std::move(launch));
  }

  void upload(Address to, std::vector<std::uint64_t> words, StreamId stream) {
    const auto bytes = std::make_shared<std::vector<std::uint64_t>>(std::move(words));
    last_ = device.submit(
        {Copy{{to}, {0, reinterpret_cast<std::byte*>(bytes->data())}, {8 * bytes->size()}, bytes},
         stream});
  }

  void make_call() {
    switch (random_.below(10)) {
      case 0: {
        std::vector<std::uint64_t> words(1 + random_.below(2000));
        for (std::uint64_t& word : words) word = random_.next();
        return upload(some_place(), std::move(words), random_.below(3));
      }
      case 1:
        return submit(Copy{{some_place()}, {some_place()}, {4 * random_.below(4000)}});
      case 2:
        return submit(Fill{{some_place()}, {4 * random_.below(4000)}, random_.next(), 4});
      case 3:
        return launch(1, some_array(), 2, 8);
      case 4: {
        const Address scratch =
            device.allocate({.size = random_.one_in(2) ? 4 * kWords : 1 << 20})->address;
        launch(2, scratch, 3, 64);
        last_ = device.submit({Free{scratch}, 0, {last_}});
        return;
      }
      case 5:
        run_until(kAllWork);
        std::memset(device.memory().bytes_at(arrays[0] + 16 + random_.below(kWords), 1),
                    static_cast<int>(random_.below(256)), 300);
        return;
      case 6:
        return run_until(last_);
      default: {
        const Address array = some_array();
        upload(array, {some_array()}, 0);
        run_until(last_);
        return launch(0, array, 500, 32);
      }
    }
  }

  void run_until(WorkId goal) {
    for (Progress progress = Progress::running; progress != Progress::done;) {
      device.stop_at(device.position() + 1 + random_.below(random_.one_in(4) ? 3 : 6000));
      progress = device.advance(goal);
      device.stop_at(std::nullopt);
      if (progress != Progress::stopped) continue;
      if (random_.one_in(12)) timeline.checkpoint();
      if (random_.one_in(8) && device.now().is_mid_turn) {
        for (unsigned steps = 0; steps < 5 && device.current_warp(); ++steps) {
          timeline.step(*device.current_warp(), 0, false);
        }
      } else {
        sightings.push_back(look());
      }
    }
  }

  Random random_;
  std::vector<std::shared_ptr<const LinkedModule>> modules_;
  WorkId last_ = 0;
};

}  // namespace warpstep::test

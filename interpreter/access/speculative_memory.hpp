// Global memory as blocks see it while they run ahead of their turn.
//
// They write nothing. Allocations that the launch only reads are read in place. The others are seen
// through private copies of their lines, and when the blocks' turn comes, they were right if every
// byte that they read still has that value. Only then are their writes committed.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "interpreter/access/footprint.hpp"
#include "interpreter/code/instruction.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/memory/global_memory.hpp"

namespace warpstep {

/// What a launch does with an allocation.
enum class AllocationUse : std::uint8_t {
  read,
  /// Only atomics whose old value nobody reads: they wait for the commit, and never conflict.
  accumulated,
  written,
};

/// What all batches of a launch have found out. An allocation's first access decides its use.
class AllocationUses {
 public:
  /// The allocation's use. If that rules out what is `wanted`, it throws BatchAbandoned.
  AllocationUse claim(Address allocation, AllocationUse wanted);
  /// While no batch runs: allows what was ruled out, and says whether there was any.
  bool widen();
  void clear();

 private:
  std::mutex mutex_;
  std::map<Address, AllocationUse> uses_;
  std::vector<Address> too_narrow_;
};

/// Whatever it cannot do throws BatchAbandoned.
class SpeculativeMemory {
 public:
  static constexpr std::size_t kLineBytes = 128;
  static constexpr std::size_t kMostSums = 64;

  struct Opening {
    MappedRange range;
    AllocationUse use = AllocationUse::read;

    [[nodiscard]] bool serves(Address address, AllocationUse wanted) const {
      return address - range.address < range.size &&
             (use == wanted || use == AllocationUse::written);
    }
  };

  SpeculativeMemory(const GlobalMemory& memory, AllocationUses& uses);
  SpeculativeMemory(const SpeculativeMemory&) = delete;
  SpeculativeMemory& operator=(const SpeculativeMemory&) = delete;

  /// The allocation at an address.
  const Opening& open(unsigned cache_slot, Address address, AccessMode mode, AllocationUse wanted) {
    // The host may be watching these, and must see them in order.
    if (wanted != AllocationUse::read && mode.order != Order::weak &&
        !is_in_device_arena(address)) {
      throw BatchAbandoned();
    }
    Opening& opening = openings_[cache_slot];
    if (!opening.serves(address, wanted)) reopen(opening, address, wanted);
    return opening;
  }
  /// The aligned device memory that a cache slot last opened for this use; else an empty range.
  [[nodiscard]] const MappedRange& opened(unsigned cache_slot, AllocationUse use) const {
    static constexpr MappedRange kNothing;
    const Opening& opening = openings_[cache_slot];
    const bool is_plain =
        is_in_device_arena(opening.range.address) && opening.range.address % 16 == 0;
    return opening.use == use && is_plain ? opening.range : kNothing;
  }
  /// After allocations or their uses have changed.
  void forget_openings() {
    openings_.fill({});
    recent_.fill({});
  }

  /// For bytes of a written allocation.
  void read(std::byte* home, std::size_t size, std::byte* to);
  void write(std::byte* home, std::size_t size, const std::byte* from);
  /// Where to put a whole line's bytes in place of write(), if that is simple; else null.
  [[nodiscard]] std::byte* overwrite_line(std::byte* home);
  /// Where they can be touched until clear(). They count as read, whether they are or not.
  [[nodiscard]] std::byte* borrow(std::byte* home, std::size_t size, bool writes);
  /// The same for any allocation.
  [[nodiscard]] std::byte* bytes_for(Address address, AccessMode mode);

  /// Room for a change to an accumulated allocation. The commit calls its `apply`.
  template <class Change>
  [[nodiscard]] Change& defer() {
    static_assert(sizeof(Change) <= sizeof(Deferred::change) && std::is_trivial_v<Change>);
    if (has_sums_ && !std::is_same_v<Change, RowSum>) sums_.fill(nullptr);
    has_sums_ = std::is_same_v<Change, RowSum>;
    Deferred& deferred = add_deferred();
    deferred.apply = [](const void* change) { static_cast<const Change*>(change)->apply(); };
    return *new (deferred.change.data()) Change;
  }

  /// What is to be added to 32 consecutive words of one. Such sums can be merged.
  [[nodiscard]] Lanes<std::uint32_t>& deferred_sums(std::uint32_t* words) {
    RowSum*& sum =
        sums_[reinterpret_cast<std::uintptr_t>(words) / sizeof sum->terms % sums_.size()];
    if (sum == nullptr || sum->words != words) sum = &(defer<RowSum>() = {{}, words});
    return sum->terms;
  }

  /// How many lines and changes it has stored or looked up since clear().
  [[nodiscard]] std::size_t steps() const { return line_count_ + deferred_count_ + searches_; }

  /// Of the lines, which the deferred changes have nothing to do with.
  [[nodiscard]] Footprint footprint() const;

  /// These two are for one batch at a time, while others may be in use.
  [[nodiscard]] bool is_up_to_date() const;
  void apply_deferred() const;
  /// Batches whose footprints are apart may do this at once.
  void write_lines() const;
  /// Call before the first use too. The thread that does so gets the memory.
  void clear();

 private:
  struct Line;
  struct RowSum {
    Lanes<std::uint32_t> terms;
    std::uint32_t* words;

    void apply() const {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) words[lane] += terms[lane];
    }
  };
  struct Deferred {
    alignas(64) std::array<std::byte, 448> change;
    void (*apply)(const void* change);
  };

  void reopen(Opening& opening, Address address, AllocationUse wanted);
  std::uint16_t& bucket_of(const std::byte* home);
  Line& add_line(std::byte* home);
  void index_next_line(std::uint16_t& bucket);
  Line& line_of(std::byte* home);
  Deferred& add_deferred();

  const GlobalMemory& memory_;
  AllocationUses& uses_;
  std::array<Opening, kCacheSlotCount> openings_{};
  /// Spares an instruction that goes to several allocations the lock that all batches share.
  std::array<Opening, 16> recent_{};
  std::size_t look_ups_ = 0;
  struct Storage;
  /// One mapping, most of whose pages are never touched. Threads that map or touch pages wait for
  /// each other.
  std::shared_ptr<Storage> storage_;
  Line* lines_ = nullptr;
  Deferred* deferred_ = nullptr;
  std::size_t line_count_ = 0;
  /// The first so many lines are in the hash table.
  std::size_t indexed_count_ = 0;
  std::size_t deferred_count_ = 0;
  std::size_t searches_ = 0;
  /// Some of the sums that were deferred since any other kind of change.
  std::array<RowSum*, kMostSums> sums_{};
  bool has_sums_ = false;
};

}  // namespace warpstep

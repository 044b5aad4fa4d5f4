// Follows undefined bytes through instructions that regroup them: matrix moves, tensor cores and
// textures.
//
// The instruction runs aside a few times, each with other values in the undefined bytes of its
// registers and of the memory that it reads. An output byte that changes is undefined. To tell
// where it came from, the input bytes are filled with their own numbers.
#pragma once

#include <deque>
#include <functional>

#include "interpreter/access/general.hpp"
#include "interpreter/checks/shadow/allocations.hpp"
#include "interpreter/checks/shadow/shared_regions.hpp"
#include "interpreter/checks/uninitialized/trial_warp.hpp"
#include "interpreter/checks/uninitialized/value_shadow.hpp"

namespace warpstep::checks {

class ByteTrial final : private MemorySubstitute {
 public:
  ByteTrial(Allocations& allocations, SharedRegions& shared, ValueShadow& shadow)
      : allocations_(allocations), shared_(shared), shadow_(shadow) {}

  /// Before the instruction has written anything. It sets the taint of the results, and
  /// WarpValues::stored_bytes. Bytes that it is the first to read are blamed on `site`.
  void run(const WarpContext& warp, const Instruction& in, LaneMask lanes, std::uint32_t site);

 private:
  /// One undefined byte, or its undefined bits.
  struct Input {
    Blame blame;
    /// Empty in memory.
    std::optional<Register> reg;
    std::uint8_t lane = 0;
    std::uint8_t bits = 0xff;
    /// In the register's cell, or in the piece.
    std::uint16_t offset = 0;
  };
  /// One lane's share of one access. Every trial makes the same accesses, as no address is
  /// undefined.
  struct Piece {
    Address address = 0;
    bool is_stored = false;
    std::size_t first_input = 0;
    std::size_t end_input = 0;
    /// Empty for a load of bytes that are all defined.
    std::vector<std::byte> bytes;
  };
  /// Eight bytes for each lane of each result, and then the bytes of the stored pieces.
  using Outputs = std::vector<std::uint8_t>;
  /// The value of the input with this number.
  using Fill = std::function<std::uint8_t(std::size_t)>;

  std::byte* substitute(AccessMode mode, const Block& owner, unsigned lane, Address address,
                        std::byte* real) override;
  void add_register_inputs(const RegisterTaints& taints);
  void add_memory_inputs(AccessMode mode, const Block& owner, unsigned lane, Address address);
  /// Empty if the instruction faults.
  [[nodiscard]] Outputs attempt(Fill fill);
  /// These blame some of the outputs that are `open`, and take those out.
  void blame_copies(const Outputs& zeros, const Outputs& ones, const Outputs& noise);
  void blame_computed(const Outputs& zeros);
  void blame(std::size_t output, Blame blame);

  Allocations& allocations_;
  SharedRegions& shared_;
  ValueShadow& shadow_;
  TrialWarp trial_{this};

  const WarpContext* warp_ = nullptr;
  const Instruction* in_ = nullptr;
  LaneMask lanes_ = 0;
  std::uint32_t site_ = 0;
  std::vector<Input> inputs_;
  std::deque<Piece> pieces_;
  std::size_t next_piece_ = 0;
  Fill fill_;
  /// The address of each output that is stored.
  std::vector<Address> stored_addresses_;
  /// The undefined outputs that have no blame yet.
  std::vector<std::size_t> open_;
};

}  // namespace warpstep::checks

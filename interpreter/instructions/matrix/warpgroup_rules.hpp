// The rules for using wgmma: the four warps take the same steps, and a product's registers are
// fenced before it and left alone until it has been waited for. Results never depend on them, so
// they are followed by operations of their own, and only for checkers and debuggers.
#pragma once

#include "interpreter/execution/party.hpp"
#include "interpreter/instructions/decoder.hpp"
#include "interpreter/state/warp.hpp"

namespace warpstep::matrix {

inline constexpr unsigned kWarpgroupWarps = 4;

enum class Step : std::uint8_t { product, fence, commit, wait };

/// For a wgmma statement, once the warp's lanes have met.
void emit_step(Decoder& decoder, Step step);

/// For any other statement: what must run in front of it, if it may touch a product's registers at
/// a bad time. Registers are those of the text, since the optimiser renames and shares them.
[[nodiscard]] std::optional<Operation> register_probe(FunctionBuilder& function,
                                                      std::uint32_t statement);

struct ProductUnderWay {
  Party issuer;
  /// 0 while its group is open.
  std::uint32_t commits_since = 0;
};

/// What the warp has issued and not yet waited for, oldest first.
[[nodiscard]] std::vector<ProductUnderWay> products_under_way(Warp& warp);

}  // namespace warpstep::matrix

// Each instruction stays as it is, for the warps that must run them one by one.
#include "interpreter/access/addressing.hpp"
#include "interpreter/instructions/arithmetic/shared_operands.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {
namespace {

using arithmetic::kProductStep;

class Fuser {
 public:
  Fuser(VectorIsa isa, std::span<const Operation> code, std::span<const std::uint32_t> reads)
      : isa_(isa), code_(code), reads_(reads) {}

  /// `in` is the instruction of the operation at this place.
  void fuse_up_to(std::size_t at, Instruction* in) {
    if (at != 0 && decides(code_[at - 1], code_[at])) in[-1].target = in + 1;
    const std::size_t loads = loads_for(at);
    if (loads == 0) return;
    const Handler fused = arithmetic::handler_with_shared_operands(isa_, code_[at], loads);
    if (fused != nullptr) (in - loads)->run = fused;
    if (loads != 2 || !arithmetic::can_be_in_product(isa_, code_[at])) return;
    if (product_ != nullptr && last_step_ + kProductStep == at && goes_on(at)) {
      product_[-2].run = arithmetic::inner_product_handler(isa_);
      product_->immediate = (in - product_) / kProductStep + 1;
    } else {
      product_ = in;
    }
    last_step_ = at;
  }

 private:
  static bool decides(const Operation& test, const Operation& branch) {
    return branch.idiom == Idiom::branch && test.effects.is_pure() && !test.guard &&
           test.results == branch.sources;
  }

  /// Whether it is a studied load whose result only the first two sources of `user` read.
  [[nodiscard]] bool feeds(const Operation& load, const Operation& user) const {
    if (load.idiom != Idiom::load_or_store || load.guard || load.results.size() != 1 ||
        !mode_of<Addressing>(load).is_studied || user.guard || user.sources.size() < 2) {
      return false;
    }
    const Value loaded = load.results.front();
    return reads_[loaded.id] == 1 && (user.sources[0] == loaded || user.sources[1] == loaded);
  }

  [[nodiscard]] std::size_t loads_for(std::size_t at) const {
    if (at < 1 || !feeds(code_[at - 1], code_[at])) return 0;
    const bool has_two = at >= 2 && feeds(code_[at - 2], code_[at]) &&
                         code_[at - 2].results != code_[at - 1].results;
    return has_two ? 2 : 1;
  }

  [[nodiscard]] bool goes_on(std::size_t at) const {
    const Value sum = code_[last_step_].results.front();
    return code_[at].sources[2] == sum && reads_[sum.id] == 1 &&
           code_[at - 1].sources == code_[last_step_ - 1].sources &&
           code_[at - 2].sources == code_[last_step_ - 2].sources;
  }

  VectorIsa isa_;
  std::span<const Operation> code_;
  std::span<const std::uint32_t> reads_;
  /// The first multiply-add of the latest inner product, and the place of its last.
  Instruction* product_ = nullptr;
  std::size_t last_step_ = 0;
};

}  // namespace

Instruction* fuse(VectorIsa isa, std::span<const Operation> code,
                  std::span<const std::uint32_t> reads, Instruction* first) {
  Fuser fuser(isa, code, reads);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!is_label(code[at])) fuser.fuse_up_to(at, first++);
  }
  return first;
}

}  // namespace warpstep

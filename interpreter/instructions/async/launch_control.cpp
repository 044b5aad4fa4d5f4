// clusterlaunchcontrol: a cluster takes over the work of one that has not started.
#include <cstring>

#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/async/tables.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/instructions/lanewise.hpp"

namespace warpstep::async {
namespace {

using ptx::Space;
using ptx::Type;

/// PTX leaves it opaque. The index of the cluster's first block, and then 1 if there is one.
using Response = std::array<std::uint32_t, 4>;

struct Request {
  Space space = Space::generic;
  bool tells_all = false;
};

/// The sources are the response's address and the mbarrier's.
void try_cancel(WarpContext& warp, const Instruction& in) {
  const auto request = in.mode<Request>();
  for (const unsigned lane : EachLane{warp.active}) {
    const auto place_of = [&](std::size_t operand) {
      return SharedPlace::of(
          warp, shared_address(warp, lane, request.space, warp.get(in, operand, lane)));
    };
    SharedPlace to = place_of(0);
    SharedPlace barrier = place_of(1);
    const std::optional<Dim3> first = warp.environment->services->cancel_cluster(warp);
    const Response response = first ? Response{first->x, first->y, first->z, 1} : Response{};
    Payload payload{.agent = Agent::bulk_copy, .values = std::vector<std::byte>(sizeof response)};
    std::memcpy(payload.values.data(), response.data(), sizeof response);
    for (std::uint32_t rank = 0; rank < (request.tells_all ? warp.block->cluster.size() : 1);
         ++rank) {
      if (request.tells_all) to.rank = barrier.rank = rank;
      payload.pieces = {
          {to.address(), 0, sizeof response, sizeof response, static_cast<std::uint8_t>(lane)}};
      issue(warp, in, lane, payload, barrier);
    }
  }
}

void decode_try_cancel(Decoder& decoder) {
  const Request request{decoder.take_space(), decoder.take("multicast::cluster::all")};
  if (!decoder.take("async") || !decoder.take("mbarrier::complete_tx::bytes")) {
    decoder.reject("it needs .async and .mbarrier::complete_tx::bytes");
  }
  decoder.take_type({Type::b128});
  decoder.expect_operands(2);
  decoder.at_block_exit(land_everything);
  decoder
      .emit(straight<try_cancel>, copy_effects(Proxy::async, 2), {},
            {decoder.address(decoder.operand(0), request.space),
             decoder.address(decoder.operand(1), request.space)})
      .with_mode(request);
}

bool is_canceled(std::uint64_t upper_half) { return upper_half >> 32 != 0; }

void decode_query_cancel(Decoder& decoder) {
  decoder.expect_operands(2);
  decoder.take("b128");
  const Values halves = decoder.sources(decoder.operand(1), Type::b128);
  if (halves.size() != 2) decoder.reject("it needs one response");
  if (decoder.take("is_canceled")) {
    decoder.emit(per_lane<is_canceled>, Effects::pure(UndefinedBits::spread),
                 {decoder.destination(0, decoder.take_type({Type::pred}))}, {halves[1]});
    return;
  }
  const bool takes_all = decoder.take("get_first_ctaid") && decoder.take("v4");
  const auto axis = decoder.take<unsigned>(
      {{"get_first_ctaid::x", 0}, {"get_first_ctaid::y", 1}, {"get_first_ctaid::z", 2}});
  const Values results = decoder.destinations(decoder.operand(0), decoder.take_type({Type::b32}));
  if (takes_all == axis.has_value() || results.size() != (takes_all ? 4 : 1)) {
    decoder.reject("it needs .is_canceled, .get_first_ctaid.v4 or one dimension of that");
  }
  unsigned word = axis.value_or(0);
  for (const Value result : results) {
    emit_extract(decoder, result, halves[word / 2], word % 2 * 4, 4);
    ++word;
  }
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"clusterlaunchcontrol.try_cancel", decode_try_cancel, "all forms"},
    {"clusterlaunchcontrol.query_cancel", decode_query_cancel, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> launch_control_instructions() { return kInstructions; }

}  // namespace warpstep::async

// What gdbserver gets to see. It ends at the first packet that it cannot read, so we check first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpstep::gdb {

enum class Forwarding : std::uint8_t { unknown, malformed, fit };

/// For the packets that concern the host alone.
[[nodiscard]] Forwarding judge_for_host(std::string_view packet);

/// The features in gdbserver's `qSupported` reply that still work through us, each after a `;`.
[[nodiscard]] std::string host_features(std::string_view reply);

/// The value of a field in a stop reply whose runs are expanded; empty if it has none.
[[nodiscard]] std::string stop_field(std::string_view stop, std::string_view name);

/// A `QPassSignals` packet that also lets through the signals which Mono and .NET send themselves.
[[nodiscard]] std::string with_runtime_signals(std::string_view packet);

}  // namespace warpstep::gdb

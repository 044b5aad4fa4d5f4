#include "model/target.hpp"

#include <charconv>

namespace warpstep::model {

using enum Target::Portability;

bool Target::includes(Target other) const {
  if (number < other.number || portability < other.portability) return false;
  if (other.portability == family) return number / 10 == other.number / 10;
  return other.portability == all || number == other.number;
}

std::optional<Target> parse_target(std::string_view text) {
  Target target;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, target.number);
  const std::string_view suffix(stop, end);
  if (suffix == "f") target.portability = family;
  if (suffix == "a") target.portability = none;
  if (error != std::errc{} || (target.portability == all && !suffix.empty())) return std::nullopt;
  return target;
}

std::string to_string(Target target) {
  std::string name = "sm_" + std::to_string(target.number);
  if (target.portability != all) name += target.portability == family ? 'f' : 'a';
  return name;
}

}  // namespace warpstep::model

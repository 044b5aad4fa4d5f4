#include "interpreter/profile/profile.hpp"

namespace warpstep::profile {

Counts& Counts::operator+=(const Counts& more) {
  for (const CountField& field : kCountFields) this->*field.member += more.*field.member;
  return *this;
}

void add(Profile& sum, const Profile& part) {
  for (const auto& [place, counts] : part) sum[place] += counts;
  for (auto entry = sum.begin(); entry != sum.end();) {
    const auto& [place, counts] = *entry;
    const auto next = std::next(entry);
    if (place.kernel.empty() && counts.executions == 0 && next != sum.end() &&
        next->first.line == place.line && next->first.file == place.file) {
      sum.erase(entry);
    }
    entry = next;
  }
}

}  // namespace warpstep::profile

#include "runtime_shim/client/object.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <vector>

namespace warpstep::client {
namespace {

constexpr Address kPageBytes = 4096;
using Page = std::bitset<kPageBytes / alignof(Object)>;

/// A bit for each live object, by page. Objects made together lie together, so a graph of many
/// nodes takes few entries, and they stay in the cache.
auto& pages() { return immortal<std::unordered_map<Address, Page>>(); }

Address page_of(const void* handle) { return address_of(handle) / kPageBytes; }
std::size_t bit_of(const void* handle) { return address_of(handle) % kPageBytes / alignof(Object); }

}  // namespace

void refuse(Status status, std::string why) { throw Refusal{status, std::move(why)}; }

Object::Object() {
  static std::uint64_t created = 0;
  serial_ = ++created;
  pages()[page_of(this)][bit_of(this)] = true;
}

Object::~Object() {
  const auto page = pages().find(page_of(this));
  page->second[bit_of(this)] = false;
  if (page->second.none()) pages().erase(page);
}

Object* find_object(const void* handle) {
  const auto page = pages().find(page_of(handle));
  const bool is_live = page != pages().end() && address_of(handle) % alignof(Object) == 0 &&
                       page->second[bit_of(handle)];
  return is_live ? static_cast<Object*>(const_cast<void*>(handle)) : nullptr;
}

void adopt(std::unique_ptr<Object> object) {
  Object& adopted = *object;
  adopted.self_ = std::move(object);
}

void destroy(Object& object) {
  const std::unique_ptr<Object> owner = std::move(object.self_);
  require(owner != nullptr);
}

void destroy_objects_of(const Context& context) {
  std::vector<std::pair<std::uint64_t, Object*>> doomed;
  for (const auto& [number, page] : pages()) {
    for (std::size_t bit = 0; bit < page.size(); ++bit) {
      if (!page[bit]) continue;
      Object* live = find_object(pointer_to(number * kPageBytes + bit * alignof(Object)));
      if (live->self_ && live->context == &context) doomed.emplace_back(live->serial_, live);
    }
  }
  std::sort(doomed.rbegin(), doomed.rend());
  for (const auto& [serial, object] : doomed) destroy(*object);
}

}  // namespace warpstep::client

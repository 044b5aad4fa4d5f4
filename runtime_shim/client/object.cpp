#include "runtime_shim/client/object.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <vector>

#include "runtime_shim/client/call_site.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

constexpr Address kPageBytes = 4096;
using Page = std::bitset<kPageBytes / alignof(Object)>;

/// A bit for each live object, by page. Objects made together lie together, so a graph of many
/// nodes takes few entries, and they stay in the cache.
auto& pages() { return immortal<std::unordered_map<Address, Page>>(); }

Address page_number(const void* handle) { return address_of(handle) / kPageBytes; }
std::size_t bit_of(const void* handle) { return address_of(handle) % kPageBytes / alignof(Object); }

}  // namespace

void refuse(Status status, std::string why) { throw Refusal{status, std::move(why)}; }

void report_mistake(const std::string& what, const char* fix) {
  service().tell(wire::Mistake{this_thread().call.name + (' ' + what), fix, call_site()});
}

void refuse_handle(const void* handle, Status status) {
  if (handle != nullptr) {
    this_thread().launches_silently = false;  // one finding is enough
    report_mistake("uses a handle that was destroyed, or never created",
                   "Destroy each handle once, after its last use. A reset destroys those of its "
                   "device, and a copy of a wrapper may destroy it early.");
  }
  refuse(status);
}

void* Object::operator new(std::size_t size) { return ::operator new(size); }

void Object::operator delete(void* object) {
  constexpr std::size_t kResting = 4096;
  static std::array<void*, kResting> resting{};
  static std::size_t count = 0;
  ::operator delete(std::exchange(resting[count++ % kResting], object));
}

Object::Object() {
  static std::uint64_t created = 0;
  serial_ = ++created;
  pages()[page_number(this)][bit_of(this)] = true;
}

Object::~Object() {
  const auto page = pages().find(page_number(this));
  page->second[bit_of(this)] = false;
  if (page->second.none()) pages().erase(page);
}

Object* find_object(const void* handle) {
  const auto page = pages().find(page_number(handle));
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

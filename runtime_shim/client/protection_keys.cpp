#include "runtime_shim/client/protection_keys.hpp"

#include <cpuid.h>

#include <cstddef>

namespace warpstep::client {
namespace {

/// Each key's lower bit denies access, and its upper one writes.
constexpr KeySet kNoAccess = 0x55555555;

KeySet own_rights() {
  KeySet rights = 0;
  asm volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
  return rights;
}

void set_own_rights(KeySet rights) {
  asm volatile("wrpkru" ::"a"(rights), "c"(0), "d"(0) : "memory");
}

KeySet with_closed(KeySet rights, KeySet keys) {
  return (rights & ~keys) | (keys & (kNoAccess ^ key_set(number_of(kReadOnlyKey))));
}

/// A signal's frame has the register in an XSAVE area, whose layout the CPU gives.
KeySet& rights_in(ucontext_t& context) {
  constexpr unsigned kLayoutLeaf = 0xd;
  constexpr unsigned kComponent = 9;
  constexpr std::size_t kSavedComponents = 512;
  static unsigned offset = 0;
  if (offset == 0) {
    unsigned unused = 0;
    __cpuid_count(kLayoutLeaf, kComponent, unused, offset, unused, unused);
  }
  auto* area = reinterpret_cast<std::byte*>(context.uc_mcontext.fpregs);
  auto& saved = *reinterpret_cast<std::uint64_t*>(area + kSavedComponents);
  auto& rights = *reinterpret_cast<KeySet*>(area + offset);
  if ((saved & 1U << kComponent) == 0) rights = 0;
  saved |= 1U << kComponent;
  return rights;
}

}  // namespace

KeySet all_keys() {
  KeySet all = 0;
  for (const int number : warpstep_system_call_hooks.keys) all |= key_set(number);
  return all;
}

KeySet open_keys(KeySet keys) {
  if (keys == 0) return 0;
  const KeySet rights = own_rights();
  set_own_rights(rights & ~keys);
  return ((rights | rights >> 1) & keys & kNoAccess) * 3;
}

void close_keys(KeySet keys) {
  if (keys != 0) set_own_rights(with_closed(own_rights(), keys));
}

void open_keys(KeySet keys, ucontext_t& context) {
  if (keys != 0) rights_in(context) &= ~keys;
}

void close_keys(KeySet keys, ucontext_t& context) {
  if (keys != 0) rights_in(context) = with_closed(rights_in(context), keys);
}

}  // namespace warpstep::client

#include "gdbstub/calls/inferior_call.hpp"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "gdbstub/calls/isolated_call.hpp"

namespace warpstep::gdb {
namespace {

/// Twice the arguments that a GPU allows a call. It lies at the end of the next frame's addresses.
constexpr std::uint64_t kStackSize = 64 << 10;
constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::size_t kXmmSize = 16;
constexpr std::size_t kXmmArguments = 8;
constexpr std::array kIntegerArguments{kRdi, kRsi, kRdx, kRcx, kR8, kR9};

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  const std::string_view part = bytes.substr(std::min(offset, bytes.size()), kWord);
  std::ranges::copy(part, reinterpret_cast<char*>(&word));
  return word;
}

std::string bytes_of(std::uint64_t word) { return {reinterpret_cast<const char*>(&word), kWord}; }

bool is_pointer(TypeClass kind) {
  return kind == TypeClass::pointer || kind == TypeClass::reference;
}

}  // namespace

/// Takes the arguments from where the System V ABI has them. Every struct comes through a pointer,
/// since that is what its debug entry asks for.
class InferiorCall::Arguments {
 public:
  Arguments(const InferiorCall& call, const Viewer& viewer, const Tree& tree)
      : call_(call), viewer_(viewer), tree_(tree), next_on_stack_(call.get(kRsp) + kWord) {}

  std::uint64_t next_word(bool is_real) {
    if (is_real && reals_ < kXmmArguments)
      return word_at(call_.registers_, kXmm0Offset + kXmmSize * reals_++);
    if (!is_real && integers_ < kIntegerArguments.size())
      return call_.get(kIntegerArguments.at(integers_++));
    return word_at(call_.read({std::exchange(next_on_stack_, next_on_stack_ + kWord), kWord}), 0);
  }

  std::string next(TypeId type, const ptx::Variable& parameter) {
    const TypeClass kind = tree_.classify(type);
    const std::uint64_t word = next_word(kind == TypeClass::real);
    std::string bytes = bytes_of(word);
    if (kind == TypeClass::aggregate) {
      // A class with a copy constructor is passed by address on the device too.
      bytes =
          parameter.type == ptx::Type::b8 ? object_at(word, type) : bytes_of(copy_of(word, type));
    } else if (type && is_pointer(kind)) {
      bytes = bytes_of(reachable(word, tree_.type_of(*type)));
    } else if (kind == TypeClass::other || tree_.size_of(type) > kWord) {
      throw CallError("it has a parameter of a type that gdb cannot pass");
    }
    bytes.resize(parameter.size);
    return bytes;
  }

  /// The reverse of reachable().
  [[nodiscard]] Address shown(Address pointer) const {
    for (const auto& [copy, original] : copies_) {
      if (copy.holds(pointer)) return original + (pointer - copy.address);
    }
    return viewer_.shown_pointer(pointer);
  }

  std::string extra;

 private:
  /// With its pointers as the device has them.
  [[nodiscard]] std::string object_at(Address address, TypeId type) const {
    const MemoryRange range{address, tree_.size_of(type)};
    if (range.size > kStackSize) throw CallError("an argument is too large");
    std::string bytes =
        is_in_stack(address) ? call_.read(range) : call_.target_.memory.read(range, viewer_);
    if (bytes.size() != range.size) throw CallError("an argument is not in the device's memory");
    for (const std::uint64_t offset : tree_.pointer_offsets(type)) {
      if (offset + kWord > bytes.size()) break;
      bytes.replace(offset, kWord, bytes_of(Viewer::device_pointer(word_at(bytes, offset))));
    }
    return bytes;
  }

  Address copy_of(Address address, TypeId type) {
    constexpr std::uint64_t kAlignment = 16;
    extra.resize(round_up(extra.size(), kAlignment));
    const Address copy = kLocalWindow + extra_address(viewer_) + extra.size();
    extra += object_at(address, type);
    copies_.push_back({{copy, tree_.size_of(type)}, address});
    return copy;
  }

  /// Registers and temporaries have addresses only in gdb, so the callee gets a copy.
  Address reachable(Address shown, TypeId pointee) {
    const Address own = Viewer::device_pointer(shown);
    const bool is_made_up =
        PrivateAddress::holds(own) || (own >= context::kBase && own < kCodeBase);
    for (const auto& [copy, original] : copies_) {
      if (shown - original < copy.size) return copy.address + (shown - original);
    }
    if (is_made_up) return copy_of(shown, pointee);
    if (const FunctionCode* function = call_.target_.code.function_at(own))
      return function->definition.address();
    return own;
  }

  const InferiorCall& call_;
  const Viewer& viewer_;
  const Tree& tree_;
  std::size_t integers_ = 0;
  std::size_t reals_ = 0;
  Address next_on_stack_;
  std::vector<std::pair<MemoryRange, Address>> copies_;
};

InferiorCall::InferiorCall(Target& target, const LaneId& lane, const std::string& real)
    : target_(target),
      lane_(lane),
      real_(real),
      registers_(real),
      stack_range_{get(kRsp) - kStackSize, kStackSize},
      stack_(kStackSize, '\0') {}

std::uint64_t InferiorCall::get(X86Register name) const {
  return word_at(registers_, name * kWord);
}

void InferiorCall::put(std::size_t offset, std::uint64_t value) {
  registers_.replace(offset, kWord, bytes_of(value));
}

bool InferiorCall::is_in_stack(Address address) {
  const PrivateAddress own = PrivateAddress::of(address);
  return PrivateAddress::holds(address) && own.kind == PrivateAddress::Kind::frames &&
         own.offset % frame_layout::kSize >= frame_layout::kSize - kStackSize;
}

bool InferiorCall::set_registers(std::string bytes) {
  const auto is_real = [&](X86Register name) {
    return word_at(bytes, name * kWord) == word_at(real_, name * kWord);
  };
  const auto is_calling = [&](X86Register name) {
    return stack_range_.holds(word_at(bytes, name * kWord));
  };
  // gdb puts them back one at a time, `rip` last.
  const bool keeps_pc = is_real(kRip) || word_at(bytes, kRip * kWord) == get(kRip);
  if (bytes.size() != real_.size() || !(is_real(kRsp) || is_calling(kRsp)) ||
      !(is_real(kRbp) || is_calling(kRbp)) || !(keeps_pc || is_calling(kRsp))) {
    return false;
  }
  registers_ = std::move(bytes);
  return true;
}

std::string InferiorCall::read(MemoryRange range) const {
  return stack_range_.holds(range.address)
             ? stack_.substr(range.address - stack_range_.address, range.size)
             : std::string();
}

bool InferiorCall::write(Address address, std::string_view bytes) {
  if (read({address, bytes.size()}).size() != bytes.size()) return false;
  stack_.replace(address - stack_range_.address, bytes.size(), bytes);
  return true;
}

bool InferiorCall::is_under_way() const { return stack_range_.holds(get(kRsp)); }

const FunctionCode& InferiorCall::callee(const Viewer& viewer) const {
  const Address pc = get(kRip);
  std::optional<FunctionRef> function;
  if (const FunctionCode* code = target_.code.function_at(pc);
      code != nullptr && code->address == pc)
    function = code->definition;
  for (const auto& module : target_.device.modules()) {
    if (!function) function = module->function_at(pc);
  }
  if (!function) {
    throw CallError("it is host code, or its device code was left out because no kernel calls it");
  }
  // Several modules may have an inline function, each with variables of its own.
  const auto own =
      viewer.view.grid->program->kernel.module->find_function(function->function().name);
  if (own && own->function().is_defined && function->function().linkage != ptx::Linkage::internal)
    function = own;
  if (function->function().is_kernel) throw CallError("it is a kernel");
  const FunctionCode* code = function->function().is_defined
                                 ? target_.code.find(function->body(), *function->unit)
                                 : nullptr;
  if (code == nullptr || !code->entry) throw CallError("its types are not known; build it with -G");
  return *code;
}

std::string InferiorCall::run() {
  const auto viewer = target_.memory.viewer(lane_);
  if (!viewer) throw CallError("this thread has ended");
  const FunctionCode& function = callee(*viewer);
  const Tree& tree = *function.tree;
  const EntryId entry = function.entry.value_or(0);
  const ptx::Function& signature = function.definition.function();
  const std::vector<EntryId> formals = tree.children(entry, DW_TAG_formal_parameter);
  const TypeId result_type = tree.type_of(entry);
  const TypeClass result_kind = tree.classify(result_type);
  const bool returns_object = result_kind == TypeClass::aggregate;
  if (formals.size() != signature.parameters.size() ||
      signature.results.size() != (result_type ? 1U : 0U)) {
    throw CallError(
        "the compiler gave it hidden parameters, as it does for a result with a copy constructor");
  }
  if (!returns_object && tree.size_of(result_type) > kWord)
    throw CallError("gdb cannot fetch its result");

  Arguments arguments(*this, *viewer, tree);
  const Address result_address = returns_object ? arguments.next_word(false) : 0;
  IsolatedCall isolated{function.definition};
  for (std::size_t index = 0; index < formals.size(); ++index) {
    isolated.arguments.push_back(
        arguments.next(tree.type_of(formals[index]), signature.parameters[index]));
  }
  isolated.extra = std::move(arguments.extra);
  CallResult result = run_isolated(target_.device, *viewer, isolated);

  for (const std::uint64_t offset : tree.pointer_offsets(result_type)) {
    if (offset + kWord > result.value.size()) break;
    result.value.replace(offset, kWord, bytes_of(arguments.shown(word_at(result.value, offset))));
  }
  if (returns_object && !write(result_address, result.value))
    throw CallError("its result is too large");
  put(kRax * kWord, returns_object ? result_address : word_at(result.value, 0));
  put(kXmm0Offset, word_at(result.value, 0));
  put(kRip * kWord, word_at(read({get(kRsp), kWord}), 0));
  put(kRsp * kWord, get(kRsp) + kWord);
  return std::move(result.output);
}

}  // namespace warpstep::gdb

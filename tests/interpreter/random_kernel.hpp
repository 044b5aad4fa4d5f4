// Random kernels full of races, divergence and every pattern of addresses.
#pragma once

#include <fmt/format.h>

#include <bit>

#include "interpreter/base/random.hpp"
#include "tests/interpreter/bench.hpp"

namespace warpstep::test {

/// The size of their buffer.
inline constexpr unsigned kWords = 16384;

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  std::string module() {
    const std::string own = ".local .align 16 .b8 own[256];\n";
    std::string helper =
        ".shared .align 16 .b32 tile[1088];\n"
        ".func (.reg .b32 %r2) helper(.reg .b32 %t, .reg .b32 %r3, .reg .b64 %out) {\n"
        ".reg .pred %p<8>; .reg .b32 %r0, %r1, %r4, %r5, %r6, %r7, %r8, %r9; .reg .b64 %rd<8>;\n" +
        own;
    helper += statements(1, false) + "ret;\n}\n";
    std::string body = own + "mov.u32 %r2, %t;\nmul.lo.u32 %r3, %t, 2654435761;\n";
    for (int part = 0; part < 3; ++part) body += statements(3, true) + "bar.sync 0;\n";
    for (int reg = 3; reg < 8; ++reg) body += fmt::format("mad.lo.u32 %r2, %r2, 31, %r{};\n", reg);
    return kernel(body + "st.global.u32 [%mine+32768], %r2;", helper);
  }

 private:
  std::string reg() { return fmt::format("%r{}", 2 + random_.below(6)); }
  std::string value() {
    if (random_.one_in(4)) return std::to_string(random_.below(40));
    return random_.one_in(5) ? "%t" : reg();
  }
  std::string choose(std::initializer_list<const char*> words) {
    return words.begin()[random_.below(words.size())];
  }

  /// Leaves an element's index in %r8: consecutive, uniform, clustered, falling or scattered.
  std::string index(unsigned mask) {
    const std::string from =
        choose({"mov.u32 %r8, %t", "mov.u32 %r8, %t", "mov.u32 %r8, 5", "mov.u32 %r8, %ctaid.x",
                "shr.u32 %r8, %t, 3", "xor.b32 %r8, %t, 3", "not.b32 %r8, %t", "mov.u32 %r8, %r3",
                "shr.u32 %r8, %t, 4;\nmad.lo.u32 %r8, %r8, 24, %t",
                "shr.u32 %r8, %t, 4;\nmad.lo.s32 %r8, %r8, -5, %t"});
    return fmt::format("{};\nand.b32 %r8, %r8, {};\n", from, mask);
  }

  /// Appends the code for the address of an element, and returns the operand.
  std::string address(std::string& text, const std::string& space, unsigned size) {
    const std::string target = space.empty() ? choose({".shared", ".global", ".local"}) : space;
    const unsigned offset = size * random_.below(9);
    text += index(target == ".local" ? 7 : target == ".shared" ? 255 : 1023);
    if (space == ".shared") {
      text += fmt::format("shl.b32 %r8, %r8, {};\nmov.u32 %r9, tile;\nadd.u32 %r8, %r8, %r9;\n",
                          std::countr_zero(size));
      return fmt::format("[%r8+{}]", offset);
    }
    const std::string start = target == ".global"  ? "mov.u64 %rd3, %out"
                              : !space.empty()     ? "mov.u64 %rd3, own"
                              : target == ".local" ? "cvta.local.u64 %rd3, own"
                                                   : "cvta.shared.u64 %rd3, tile";
    text += fmt::format("{};\nmul.wide.{} %rd1, %r8, {};\nadd.s64 %rd2, %rd3, %rd1;\n", start,
                        choose({"s32", "u32"}), size);
    return fmt::format("[%rd2+{}]", offset);
  }

  std::string atomic() {
    const std::string space = choose({".shared", ".global"});
    const std::string a = reg();
    const std::string b = reg();
    std::string text;
    if (random_.one_in(4)) {
      const std::string where = address(text, space, 8);
      return text +
             fmt::format("cvt.u64.u32 %rd4, {};\nred{}.add.u64 {}, %rd4;\n", a, space, where);
    }
    const std::string where = address(text, space, 4);
    if (random_.one_in(4))
      return text + fmt::format("atom{}.cas.b32 {}, {}, {}, {};\n", space, a, where,
                                choose({"0", "%r3"}), b);
    const std::string what = choose({"add.u32", "add.f32", "max.s32"});
    return text + (random_.one_in(2)
                       ? fmt::format("atom{}.{} {}, {}, {};\n", space, what, a, where, b)
                       : fmt::format("red{}.{} {}, {};\n", space, what, where, a));
  }

  /// Loads of neighbouring words through one address, perhaps with a store to one among them.
  std::string fields() {
    const std::string space = choose({".shared", ".global"});
    std::string text;
    std::string where = address(text, space, 4);
    where.erase(where.find('+'));
    for (unsigned word = 0; word < 5; ++word) {
      const std::string data = reg();
      const unsigned offset = 4 * (random_.one_in(4) ? random_.below(5) : word);
      text += random_.one_in(8)
                  ? fmt::format("st{}.u32 {}+{}], {};\n", space, where, offset + 4, data)
                  : fmt::format("ld{}.u32 {}, {}+{}];\n", space, data, where, offset);
    }
    return text;
  }

  std::string access() {
    if (random_.one_in(4)) return atomic();
    if (random_.one_in(5)) return fields();
    struct Form {
      const char* type;
      unsigned size;
      const char* data;
    };
    constexpr std::array<Form, 6> kForms = {{{"s8", 1, nullptr},
                                             {"u16", 2, nullptr},
                                             {"u64", 8, "%rd4"},
                                             {"v2.u32", 8, "{%r4, %r6}"},
                                             {"v4.u32", 16, "{%r7, %r2, %r5, %r4}"},
                                             {"v4.s8", 4, "{%r2, %r4, %r5, %r6}"}}};
    const Form form = random_.one_in(2) ? Form{"u32", 4, nullptr} : kForms[random_.below(6)];
    const std::string space = choose({".shared", ".shared", ".global", ".global", ".local", ""});
    const std::string data = form.data != nullptr ? form.data : reg();
    std::string text = "mov.b64 %rd4, {%r5, %r6};\n";
    const std::string where = address(text, space, form.size);
    text += random_.one_in(2) ? fmt::format("st{}.{} {}, {};\n", space, form.type, where, data)
                              : fmt::format("ld{}.{} {}, {};\n", space, form.type, data, where);
    return data == "%rd4" ? text + "mov.b64 {%r6, %r5}, %rd4;\n" : text;
  }

  /// Registers hold any bits, so NaNs of every kind go in.
  std::string float_computation() {
    std::array<std::string, 4> regs;
    for (std::string& name : regs) name = reg();
    const std::string last = choose({"add.rn.f32", "mul.rn.f32", "xor.b32", "max.f32"});
    return fmt::format(
        "or.b32 %r9, {1}, 0x7f000000;\nneg.f32 %r9, %r9;\nfma.rn.f32 %r9, %r9, {2}, {3};\n{4} {0}, "
        "%r9, {2};\n",
        regs[0], regs[1], regs[2], regs[3], last);
  }

  /// Operations whose results are each read once, by the next.
  std::string float_chain() {
    constexpr unsigned kLength = 3;
    std::string text = fmt::format("{{ .reg .b32 %f<{}>;\nmov.b32 %f0, {};\n", kLength + 1, reg());
    for (unsigned step = 0; step < kLength; ++step) {
      const std::string name = choose({"add", "sub", "mul", "fma", "fma"});
      std::vector<std::string> sources(name == "fma" ? 3 : 2);
      for (std::string& source : sources) source = reg();
      sources[random_.below(sources.size())] = fmt::format("%f{}", step);
      text += fmt::format("{}.rn.f32 %f{}, {};\n", name, step + 1, fmt::join(sources, ", "));
      if (random_.one_in(4)) text += computation();
    }
    return text + fmt::format("mov.b32 {}, %f{}; }}\n", reg(), kLength);
  }

  /// An unrolled loop over shared words at addresses that are fixed for the launch.
  std::string inner_product() {
    const std::uint64_t steps = 1 + random_.below(5);
    std::string text = "{ .reg .b32 %at<2>, %a<6>, %b<6>, %sum<7>;\n";
    for (const char* address : {"%at0", "%at1"}) {
      const std::string pattern =
          choose({"and.b32 %i, %x, 15", "shr.u32 %i, %x, 4", "mov.u32 %i, %x", "xor.b32 %i, %x, 1",
                  "shl.b32 %i, %x, 1"});
      text += fmt::format(
          "{{ .reg .b32 %x, %i, %bytes, %tile; mov.u32 %x, %tid.x; {}; shl.b32 %bytes, %i, 2;\n"
          "mov.u32 %tile, tile; add.u32 {}, %tile, %bytes; }}\n",
          pattern, address);
    }
    if (random_.one_in(2)) text += fmt::format("st.shared.u32 [%at1], {};\n", reg());
    text += fmt::format("mov.b32 %sum0, {};\n", reg());
    for (unsigned step = 0; step < steps; ++step) {
      const bool adds = random_.one_in(8);
      text += fmt::format("ld.shared.f32 %a{}, [%at0+{}];\n", step, 4 * random_.below(64));
      text += random_.one_in(8)
                  ? fmt::format("mov.b32 %b{}, {};\n", step, reg())
                  : fmt::format("ld.shared.f32 %b{}, [%at1+{}];\n", step, 4 * random_.below(4));
      text += adds ? fmt::format("add.rn.f32 %sum{1}, %a{0}, %b{0};\n", step, step + 1)
                   : fmt::format("fma.rn.f32 %sum{1}, %b{0}, %a{0}, %sum{0};\n", step, step + 1);
    }
    return text + fmt::format("mov.b32 {}, %sum{}; }}\n", reg(), steps);
  }

  /// An access whose index grows with the thread's. It may wrap round within a warp, so that the
  /// lanes from there on must not take part.
  std::string linear_access() {
    const bool is_signed = random_.one_in(2);
    const std::uint64_t wrap = is_signed ? std::uint64_t{1} << 31 : std::uint64_t{1} << 32;
    const std::uint64_t first = random_.one_in(3) ? wrap - 40 : random_.below(64);
    const std::string action = choose(
        {"ld.global.u32 %r4, [%at]", "st.global.u32 [%at], %r5", "red.global.add.u32 [%at], %r6"});
    return fmt::format(
        "{{ .reg .b32 %x, %y, %row, %i; .reg .b64 %bytes, %base, %at; .reg .pred %is_in;\n"
        "mov.u32 %x, %tid.x; mov.u32 %y, {0}; mad.lo.s32 %row, %y, {1}, %x; add.s32 %i, %row, "
        "{2};\n"
        "mul.wide.{3}32 %bytes, %i, 4; add.s64 %base, %out, {4}; add.s64 %at, %base, %bytes;\n"
        "setp.ge.{3}32 %is_in, %i, {2}; @%is_in {5}; }}\n",
        choose({"%ctaid.x", "%tid.y"}), random_.below(100), first, is_signed ? 's' : 'u',
        -4 * static_cast<std::int64_t>(first / 64 * 64), action);
  }

  std::string computation() {
    const std::string name =
        choose({"add.u32", "xor.b32", "mul.lo.u32", "shr.u32", "min.s32", "div.u32"});
    const std::string to = reg();
    const std::string a = value();
    return random_.one_in(3) ? fmt::format("mov.u32 {}, {};\n", to, a)
                             : fmt::format("{} {}, {}, {};\n", name, to, a, value());
  }

  std::string condition() {
    const std::string a = value();
    return fmt::format("and.b32 %r8, {}, {};\nsetp.ne.u32 %p0, %r8, 0;\n", a,
                       1 << random_.below(7));
  }

  std::string compound(unsigned depth, bool in_kernel) {
    const unsigned label = ++labels_;
    std::string text = condition();
    const std::string first = statements(depth - 1, in_kernel);
    if (in_kernel && random_.one_in(3)) {
      return fmt::format(
          "and.b32 %r{0}, {1}, 3;\nL{2}:\n{3}setp.ne.u32 %p1, %r{0}, 0;\nsub.u32 %r{0}, %r{0}, "
          "1;\n@%p1 bra L{2};\n",
          10 + depth, value(), label, first);
    }
    if (random_.one_in(2)) text += "not.pred %p0, %p0;\n";
    return text + fmt::format("@%p0 bra A{0};\nbra B{0};\nA{0}:\n{1}bra C{0};\nB{0}:\n{2}C{0}:\n",
                              label, first, statements(depth - 1, in_kernel));
  }

  std::string statement(unsigned depth, bool in_kernel) {
    const std::uint64_t kind = random_.below(15);
    if (kind >= 12)
      return kind == 12 ? float_chain() : kind == 13 ? inner_product() : linear_access();
    if (kind < 3) return access();
    if (kind < 5 && depth != 0) return compound(depth, in_kernel);
    if (kind > 7) return kind == 8 ? float_computation() : computation();
    const std::string to = reg();
    if (kind == 5 && in_kernel)
      return fmt::format("call ({}), helper, (%t, {}, %out);\n", to, reg());
    if (kind == 6)
      return fmt::format("activemask.b32 %r8;\nshfl.sync.down.b32 {}, {}, 3, 31, %r8;\n", to,
                         reg());
    const std::string test = condition();
    return test + "@!%p0 " + computation();
  }

  std::string statements(unsigned depth, bool in_kernel) {
    std::string text;
    for (std::uint64_t left = random_.below(6); left > 0; --left)
      text += statement(depth, in_kernel);
    return text;
  }

  Random random_;
  unsigned labels_ = 0;
};

}  // namespace warpstep::test

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "ptx/control_flow.hpp"
#include "ptx/demangle.hpp"
#include "ptx/post_dominators.hpp"
#include "tests/ptx/sample.hpp"

namespace warpstep::ptx {
namespace {

using Kind = Operand::Kind;
using Blocks = std::vector<std::uint32_t>;
using Octets = std::vector<std::uint8_t>;
using test::has_text;

Operand constant(const std::string& expression) {
  return kernel_of("mov.b64 %rd1, " + expression + ";")->body(0).instructions[0].operands[1];
}

TEST_CASE("constant expressions follow the manual") {
  const auto cases = std::to_array<std::pair<const char*, std::int64_t>>({
      {"0x1F + 017 + 0b11 + 4U", 53},
      {"1 + 2 * 3 - 4 / 2", 5},
      {"(1 + 2) * 3", 9},
      {"10 - 3 - 2", 5},
      {"1 << 4 | 3 & 1 ^ 2", 19},
      {"-8 >> 1", -4},
      {"(.u64)-8 >> 61", 7},
      {"-1 < 0", 1},
      {"-1 < 0U", 0},
      {"7 % 4", 3},
      {"-7 / 2", -3},
      {"(.s64)0x8000000000000000 / -1", INT64_MIN},
      {"!0 + ~0", 0},
      {"0 ? 1 : 0 ? 2 : 3", 3},
      {"1.5 > 1.0 && WARP_SZ == 32", 1},
      {"0xff00(0x1234)", 0x12},
  });
  for (const auto& [text, value] : cases) {
    INFO(text);
    CHECK(constant(text).kind == Kind::integer);
    CHECK(static_cast<std::int64_t>(constant(text).bits) == value);
  }
  CHECK(constant("-0f3F800000").bits == 0xbf800000);
  CHECK(constant("0D3FF0000000000000").kind == Kind::float64);
  CHECK(std::bit_cast<double>(constant("1e-2 * .5 + 2.").bits) == 1e-2 * .5 + 2.);
}

TEST_CASE("what PTX 9.4 says of other languages is passed over") {
  const auto module = module_of(R"(
    .entry k() .language "cuda c++", 7 { .loc 1 5 0
      .loc_intermediate 2 9 1
      ret; }
    .nv_intermediate_source_section { .code_block { .ir_name: "TileIR" .sourceFileName: 2
      .source_begin any }}} "text /* .source_end } }
    .global .u32 after;)");
  CHECK(module->body(0).instructions.size() == 1);
  CHECK(module->variables.at(0).name == "after");
}

TEST_CASE("every operand shape is resolved") {
  const auto module = module_of(R"(
    .global .u32 table[8];
    .func (.reg .b32 out) f(.reg .v2 .b32 in, .param .b32 x) {
      .reg .pred p, q; .reg.v4.f32 v; .reg .b64 a;
      @!p ld .global .L2::64B .v2.b32 {out, _}, [a+-8];
      setp.lt.s32 p|q, in.y, %tid.x;
      vadd.s32.s32.s32 out, -out.b1, v.r;
      tex.1d.v4.f32.s32 v|p, [a, {out}];
      ld.global.u32 out, table[3];
      mov.u64 a, table[2];
      call (out), f, (in, x);
    })");
  const Body& body = module->body(0);
  const std::vector<Instruction>& code = body.instructions;
  CHECK(module->functions[0].parameters[0].reg == 1);
  CHECK(body.registers[2].name == "in.y");
  CHECK(code[0].name == "ld.global.L2::64B.v2.b32");
  CHECK(code[0].guard->negated);
  CHECK(code[0].operands[0].elements[1].kind == Kind::sink);
  CHECK(static_cast<std::int64_t>(code[0].operands[1].bits) == -8);
  CHECK(code[1].operands[0].kind == Kind::pair);
  CHECK(code[1].operands[1].index == 2);
  CHECK(code[1].operands[2].name == "%tid.x");
  CHECK((code[2].operands[1].negated && code[2].operands[1].name == "b1"));
  CHECK(body.registers[code[2].operands[2].index].name == "v.x");
  CHECK(code[3].operands[0].elements[0].elements.size() == 4);
  CHECK(code[3].operands[1].elements[1].kind == Kind::vector);
  CHECK((code[4].operands[1].kind == Kind::address && code[4].operands[1].bits == 12));
  CHECK((code[5].operands[1].kind == Kind::symbol && code[5].operands[1].bits == 8));
  CHECK(code[6].operands[0].kind == Kind::list);
  CHECK(code[6].operands[2].elements[1].symbol == Symbol{Symbol::Kind::parameter, 1});
  CHECK(code[7].name == "ret");
}

TEST_CASE("inner scopes hide names and labels") {
  const auto module = kernel_of(R"(
    mov.b32 %r1, 0;
    { .reg .b32 %r<2>; L: add.s32 %r1, %r2, 1; bra L; }
    { bra L; L: bra out; }
    out: )");
  const std::vector<Instruction>& code = module->body(0).instructions;
  CHECK(code[0].operands[0].index != code[1].operands[0].index);
  CHECK(code[2].operands[0].index == 1);
  CHECK(code[3].operands[0].index == 4);
  CHECK(code.at(code[4].operands[0].index).name == "ret");
}

TEST_CASE("a source with an offset becomes an add") {
  const auto module = kernel_of("a: mul.lo.s32 %r1, %r2+1, %r3-2; b: bra a; bra b;");
  const std::vector<Instruction>& code = module->body(0).instructions;
  REQUIRE(code.size() == 5);
  CHECK((code[1].name == "add.s32" && code[1].operands[2].bits + 2 == 0));
  CHECK(code[2].operands[2].index == code[1].operands[0].index);
  CHECK((code[3].operands[0].index == 0 && code[4].operands[0].index == 3));
}

TEST_CASE("an array indexed by a register becomes an address computation") {
  const auto module = kernel_of(".shared .u32 a[8];\n#line 9\nst.shared.u32 a[%rd1+2], %r1;");
  const std::vector<Instruction>& code = module->body(0).instructions;
  CHECK((code.at(0).name == "mov.u64" && code[0].operands[1].bits == 8));
  CHECK((code.at(1).name == "mad.lo.s64" && code[1].operands[2].bits == 4));
  CHECK(code.at(2).operands[0].elements.at(0).index == code[1].operands[0].index);
}

TEST_CASE("initialisers give bytes and relocations") {
  const auto module = module_of(R"(
    .extern .global .s16 grid[][3];
    .global .s16 grid[][3] = {{1}, {-2, 3}};
    .const .v2 .f32 pair = {1.0, 0f40000000};
    .global .attribute(.managed) .u64 self = generic(self) + 4;
    .global .u8 packed[3] = {7, 0xff00(grid + 2)};
    .global .samplerref sampler = { filter_mode = nearest };)");
  const std::vector<Variable>& variables = module->variables;
  REQUIRE(variables.size() == 5);
  CHECK(variables[0].size == 12);
  CHECK(variables[0].initial == Octets{1, 0, 0, 0, 0, 0, 0xfe, 0xff, 3, 0});
  CHECK(variables[1].initial == Octets{0, 0, 0x80, 0x3f, 0, 0, 0, 0x40});
  CHECK(variables[1].alignment == 8);
  const Relocation& whole = variables[2].relocations.at(0);
  CHECK((variables[2].managed && whole.generic && whole.addend == 4 && whole.symbol.index == 2));
  const Relocation& byte = variables[3].relocations.at(0);
  CHECK((byte.offset == 1 && byte.first_byte == 1 && byte.size == 1 && byte.addend == 2));
}

TEST_CASE("a long table reads as it would number by number") {
  const std::string type = GENERATE(".b8", ".s16", ".u64", ".f32");
  std::string numbers = "0";
  for (int i = 1; i < 100; ++i) numbers += (i % 2 == 0 ? ", " : ",") + std::to_string(i * i * i);
  const auto read = [&](const std::string& size, const std::string& list) {
    return module_of(".global " + type + " x" + size + " = {" + list + "};")
        ->variables.at(0)
        .initial;
  };
  // The comment keeps the list from being taken for a table.
  CHECK(read("[]", numbers) == read("[]", numbers + "/**/"));
  CHECK(read("[200]", numbers + ", 010") == read("[]", numbers + ", 8"));
  CHECK_THROWS_WITH(read("[99]", numbers), has_text("more initial values"));
  CHECK_THROWS_WITH(read("", numbers), has_text("one dimension"));
}

TEST_CASE("functions merge their declarations, aliases and directives") {
  const auto module = module_of(R"(
    .func f(); .func other_name(); .func g() { ret; } .func h() { ret; }
    .func f() { ret; }
    .alias other_name, f;
    .global .u64 pointers[1] = {g};
    .entry k(.param .u64 .ptr .global .align 1 p) .maxntid 64, 2 .pragma "nounroll"; {
      .reg .b64 a; /* } */ mov.u64 a, f; // }
      call h, ();
      list: .calltargets f, g;
      shape: .callprototype _ ();
      call a, (), shape;
    })");
  REQUIRE(module->functions.size() == 5);
  CHECK(&module->body(1) == &module->body(0));
  CHECK(module->address_taken_functions() == Blocks{0, 2});
  CHECK(module->functions[4].bounds.max_threads == LaunchBounds::Extent{64, 2, 1});
  CHECK(module->functions[4].parameters[0].alignment == 8);
  CHECK(module->body(4).instructions[2].operands[2].kind == Kind::prototype);
}

TEST_CASE("locations chain through inlined calls") {
  const auto module = module_of(R"(
    .entry k() {
      .loc 1 10 3
      .loc 2 20 1, function_name names, inlined_at 1 10 3
      .loc 2 30 1, function_name names+2, inlined_at 2 20 1
      ret;
    }
    .file 1 "/h\303\244/a \"b\".cu", 0, 0
    .file 2 "dir" "b.h"
    .section .debug_str { names: .b8 102,0,103,0 })");
  const Body& body = module->body(0);
  const Location& inner = body.locations[*body.instructions[0].location];
  const Location& middle = body.locations[*inner.inlined_at];
  CHECK((inner.function == "g" && middle.function == "f"));
  CHECK(body.locations[*middle.inlined_at].line == 10);
  CHECK(module->files.at(1) == "/hä/a \"b\".cu");
  CHECK(module->files.at(2) == "dir/b.h");
}

TEST_CASE("CRLF and a byte-order mark read like a clean file") {
  const auto module = Module::parse(
      "ä.ptx", "\xef\xbb\xbf.version 9.0\r\n.target sm_90a\r\n.entry k() {\r\n  ret;\r\n}\r\n");
  const Position position = module->body(0).instructions[0].position;
  CHECK((to_string(module->target) == "sm_90a" && position.line == 4 && position.column == 3));
}

TEST_CASE("errors give the place and the text") {
  CHECK_THROWS_WITH(kernel_of("  add.s32 %r1, %r9, 1;\n")->body(0),
                    "t.ptx:3:16: '%r9' is not declared\n"
                    "    add.s32 %r1, %r9, 1;\n"
                    "                 ^~~");
  const auto cases = std::to_array<std::pair<const char*, const char*>>({
      {"add.s32 %r1 %r2;", "3:13: expected ',' or ';'"},
      {"ld.u32 %r1, [%rd1;", "expected ',' or ']'"},
      {"mov.b32 %r1, 1 / 0;", "division by zero"},
      {"mov.b32 %r1, 0f12;", "malformed"},
      {"mov.b32 %r1 + 1, %r2;", "cannot take an offset"},
      {"@%r1 ret;", "a guard must be"},
      {"bra nowhere;", "'nowhere' is not declared"},
      {"bra %r1;", "bra takes one label"},
      {"a: a: ret;", "declared twice"},
      {".reg .b33 x;", "unknown directive or type '.b33'"},
      {".shared .b8 x[2] = {1};", "only .global and .const"},
      {".global .b8 x[1] = {1, 2};", "more initial values"},
      {"{ ret;", "braces match"},
  });
  for (const auto& [code, message] : cases) {
    CHECK_THROWS_WITH(kernel_of(code)->body(0), has_text(message));
  }
  CHECK_THROWS_WITH(Module::parse("t", ""), has_text("needs a .version"));
  CHECK(Module::parse("t", ".version 1.4 .target sm_10, map_f64_to_f32")->target.number == 10);
  CHECK_THROWS_WITH(module_of(".target map_f64_to_f32 .global .f64 x;"), has_text("does not map"));
  CHECK_THROWS_WITH(module_of(".address_size 32"), has_text("only 64-bit"));
  CHECK_THROWS_WITH(module_of(".func f();")->body(0), has_text("not defined"));
}

TEST_CASE("nesting is read up to its stated limit") {
  const auto scopes = [](std::size_t n) { return std::string(n, '{') + std::string(n, '}'); };
  const auto operand = [](std::size_t n) {
    return ".reg .b32 x; mov.b32 x, " + std::string(n, '(') + "1" + std::string(n, ')') + ";";
  };
  // The kernel's own braces are the first level.
  CHECK_NOTHROW(kernel_of(scopes(199) + operand(199))->body(0));
  CHECK_THROWS_WITH(kernel_of(scopes(200))->body(0), has_text("limit of 200"));
  CHECK_THROWS_WITH(kernel_of(operand(200))->body(0), has_text("limit of 200"));
}

TEST_CASE("input past a limit is refused") {
  const std::size_t deep = 100'000;
  std::string conditionals;
  for (std::size_t level = 0; level < deep; ++level) conditionals += "1?1:";
  for (const std::string& code :
       {std::string(deep, '{') + std::string(deep, '}'), "mov.b32 %r1, " + std::string(deep, '('),
        "mov.b32 %r1, " + conditionals + "1;", std::string(".local .b8 x[1<<30][1<<30];"),
        std::string(".global .b8 x[2][1<<38] = {{1}, {1}};")}) {
    CHECK_THROWS_WITH(kernel_of(code)->body(0), has_text("limit"));
  }
  // Declared registers cost nothing until they are used.
  CHECK(kernel_of(".reg .b32 x<4000000000>; mov.b32 x3999999999, 0;")->body(0).registers.size() ==
        1);
}

/// The instruction where the lanes that part at instruction `branch` meet; -1 for none.
int meeting(const std::string& code, std::uint32_t branch, const std::string& kind = ".entry") {
  const ControlFlow flow = control_flow(*kernel_of(code, kind), 0);
  const auto block = flow.blocks[flow.block_of[branch]].reconvergence;
  return block ? static_cast<int>(flow.blocks[*block].begin) : -1;
}

TEST_CASE("lanes meet at the post-dominator") {
  CHECK(meeting("@%p1 bra else; work; bra join; else: work; join: work;", 0) == 4);
  CHECK(meeting("loop: work; @%p1 bra out; @%p2 bra loop; work; out: work;", 1) == 4);
  CHECK(meeting("t: .branchtargets a<2>; brx.idx %r1, t; a0: bra join; a1: work; join: work;", 0) ==
        3);
  CHECK(meeting("@%p1 bra join; @%p2 ret; join: work;", 0, ".func") == -1);
}

TEST_CASE("nobody waits for lanes that only end") {
  for (const char* ending : {"ret;", "exit;", "bra next; next: ret;", "work; trap;"}) {
    INFO(ending);
    CHECK(
        meeting(fmt::format("@%p1 bra join; @%p2 bra end; work; join: work; ret; end: {}", ending),
                0) == 3);
  }
  // The loop's only ways out are returns, and its rounds must still meet.
  CHECK(meeting("top: @%p1 bra end; @%p2 bra join; @%p3 bra end; join: work; bra top; end: ret;",
                1) == 3);
}

TEST_CASE("post-dominators agree with their definition on random graphs") {
  std::uint64_t state = 1;
  const auto random = [&](std::uint32_t bound) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return static_cast<std::uint32_t>(state >> 33) % bound;
  };
  constexpr std::uint32_t kExit = 9;
  for (int round = 0; round < 300; ++round) {
    Graph graph(kExit + 1);
    for (std::uint32_t node = 0; node < kExit; ++node) {
      graph[node] = {node + 1 + random(std::min(3U, kExit - node)), random(kExit)};
    }
    const auto is_unavoidable = [&](std::uint32_t node, std::uint32_t from) {
      std::vector<bool> marked(graph.size());
      Blocks reached;
      marked[node] = true;
      visit(graph, from, marked, reached);
      return std::ranges::count(reached, kExit) == 0;
    };
    const PostDominators tree(graph);
    const std::uint32_t left = random(kExit);
    const std::uint32_t right = random(kExit);
    const std::uint32_t found = tree.meeting_point(Blocks{left, right});
    for (std::uint32_t node = 0; node <= kExit; ++node) {
      REQUIRE((is_unavoidable(node, left) && is_unavoidable(node, right)) ==
              is_unavoidable(node, found));
    }
  }
}

TEST_CASE("linkage names become source names") {
  CHECK(demangle("_ZN2ns3sumIiEEvPT_i") == "void ns::sum<int>(int*, int)");
  CHECK(short_name("_ZN2ns3sumIiEEvPT_i") == "ns::sum<int>");
  CHECK(short_name("_ZZ1k1PiE4tile") == "tile");
  CHECK(short_name("_ZN12_GLOBAL__N_11kEv") == "(anonymous namespace)::k");
  CHECK(short_name("_ZNK1AclEi") == "A::operator()");
  CHECK(short_name("f") == "f");
}

}  // namespace
}  // namespace warpstep::ptx

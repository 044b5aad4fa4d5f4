#include "ptx/demangle.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace warpstep::ptx {
namespace {

/// ns::Mainloop<ns::C<64>, ns::Major(1), char[3], ...>::load<int>(), beyond the library's limit.
std::string long_name() {
  std::string name = "_ZN2ns8MainloopI";
  for (int turn = 0; turn < 60; ++turn) name += "NS_1CILi64EEELNS_5MajorE1EA3_cS1_";
  return name + "E4loadIiEEvv";
}

}  // namespace

TEST_CASE("template arguments give way from the inside out") {
  const std::string name = "ns::put<Tuple<Pair<1, 2>, 3>, 4>::operator<<(a->b)";
  CHECK(without_template_arguments(name, name.size()) == name);
  CHECK(without_template_arguments(name, 45) == "ns::put<Tuple<...>, 4>::operator<<(a->b)");
  CHECK(without_template_arguments(name, 0) == "ns::put<...>::operator<<(a->b)");
  CHECK(without_template_arguments("a < b", 0) == "a < b");
}

TEST_CASE("a name that is too long to demangle is still read") {
  CHECK(brief_name("_Z3sumIiEvPT_") == "void sum<int>(int*)");
  CHECK(brief_name(long_name()) == "ns::Mainloop<...>::load<...>");
}

TEST_CASE("any damage to a name leaves it brief") {
  std::mt19937 random(1);
  for (int turn = 0; turn < 2000; ++turn) {
    std::string name = long_name();
    for (int change = 0; change < 4; ++change) {
      name[random() % name.size()] = "EILN9_<>\xff"[random() % 9];
    }
    name.resize(random() % name.size());
    CHECK(brief_name(name).size() < 100);
  }
}

}  // namespace warpstep::ptx

// Taking demangled C++ names apart.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpstep::gdb {

/// "a::b<c::d>::e" as {"a", "b<c::d>", "e"}, without the namespace that nvcc puts around what is
/// local to a file.
[[nodiscard]] std::vector<std::string> split_scopes(std::string_view name);
/// The arguments in "b<c, d<e, f>>", or the parameters in "f<a>(b, c) const".
[[nodiscard]] std::vector<std::string> template_arguments(std::string_view scope);
[[nodiscard]] std::vector<std::string> parameter_types(std::string_view function);
/// "b" for "b<c>" and "b(c)".
[[nodiscard]] std::string_view identifier_of(std::string_view scope);
/// As nvcc spells a type: "b<d,2>" for "a::b<c::d, 2ul>".
[[nodiscard]] std::string unqualified(std::string_view type);
/// "a::b" for "N1a1bE".
[[nodiscard]] std::string demangle_type(std::string_view mangled);

}  // namespace warpstep::gdb

#pragma once

#include <string>
#include <string_view>

namespace warpstep::ptx {

/// "void ns::sum<int>(int*, int)" for a C++ linkage name; any other name is returned as it is.
[[nodiscard]] std::string demangle(std::string_view name);

/// The same without result and parameters: "ns::sum<int>". A variable declared inside a function
/// keeps only its own name.
[[nodiscard]] std::string short_name(std::string_view name);

/// Text with C++ names in it, whose template arguments give way to "..." until it has no more than
/// `limit` characters, the most deeply nested first. It may still be longer.
[[nodiscard]] std::string without_template_arguments(std::string_view text, std::size_t limit);

/// A function's name for a line of a message: whole if it is short, and else cut down.
[[nodiscard]] std::string brief_name(std::string_view name);

}  // namespace warpstep::ptx

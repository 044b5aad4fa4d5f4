#include "ptx/syntax/grammar.hpp"

#include "ptx/syntax/combinators.hpp"

namespace warpstep::ptx {
namespace grammar {
namespace {

const char* scan_attribute_keyword(const char* at) {
  const std::string_view word(at, scan_keyword(at));
  return word == ".entry" || word == ".func" ? at : at + word.size();
}

constexpr Token word(std::string_view text) { return {Syntax::keyword, scan_keyword, text}; }

constexpr Token identifier(Syntax::name, scan_identifier);
constexpr Token name(Syntax::name, scan_name);
constexpr Token keyword(Syntax::keyword, scan_keyword);
constexpr Token attribute_keyword(Syntax::keyword, scan_attribute_keyword);
constexpr Token number(Syntax::number, scan_number);
constexpr Token string(Syntax::string, scan_string);
constexpr Token prefix(Syntax::operation, scan_prefix_operator);
constexpr Token infix(Syntax::operation, scan_infix_operator);
constexpr Token opcode(Syntax::opcode, scan_name);
constexpr Token skimmed(Syntax::skimmed, scan_braced);
constexpr Token foreign_source(Syntax::skimmed, scan_source_section);
constexpr Token table(Syntax::table, scan_table);
constexpr Mark comma(',');

}  // namespace

// clang-format off
constexpr x3::rule<class ExpressionRule> expression = "expression";
constexpr x3::rule<class AttributeRule> attribute = "attribute";
constexpr x3::rule<class DeclaratorRule> declarator = "declarator";
constexpr x3::rule<class BlockRule> block = "block";

// Expressions are flat here; resolve/expression.cpp applies precedence.
constexpr auto needed_expression = expression | Expected("an operand");
constexpr auto expressions = -(expression >> *(comma >> needed_expression));
constexpr auto parentheses = Group(Syntax::parentheses, Mark('(') >> expressions >> (Mark(')') | Expected("',' or ')'")));
constexpr auto brackets = Group(Syntax::brackets, Mark('[') >> expressions >> (Mark(']') | Expected("',' or ']'")));
constexpr auto braces = Group(Syntax::braces, Mark('{') >> expressions >> (Mark('}') | Expected("',' or '}'")));
// A suffix is an array index, `generic(name)` or a mask such as `0xff(name)`.
constexpr auto term = *prefix >> (((name | number) >> -(brackets | parentheses))
                              | (brackets >> -word(".unified")) | braces | parentheses);
constexpr auto expression_def = Group(Syntax::expression, term >> *(infix >> (term | Expected("an operand"))));

// Declarations.
constexpr auto semicolon = Mark(';') | Expected("';'");
constexpr auto needed_number = number | Expected("a number");
constexpr auto attribute_def = Group(Syntax::attribute,
    (word(".attribute") >> (Mark('(') | Expected("'('"))
        >> *((keyword >> -parentheses) | comma) >> (Mark(')') | Expected("')'")))
    | (attribute_keyword >> -number));
constexpr auto declarator_def = Group(Syntax::declarator,
    (identifier | Expected("a name"))
    >> -Group(Syntax::count, Mark('<') >> needed_number >> (Mark('>') | Expected("'>'")))
    >> *brackets
    >> -Group(Syntax::initializer, Mark('=') >> (table | needed_expression)));
constexpr auto declaration = Group(Syntax::declaration, +attribute >> (declarator % comma) >> semicolon);
constexpr auto parameter = Group(Syntax::declaration, +attribute >> declarator);
constexpr auto parameters = Group(Syntax::parameters,
    Mark('(') >> -(parameter >> *(comma >> (parameter | Expected("a parameter"))))
    >> (Mark(')') | Expected("',' or ')'")));

// Directives.
constexpr auto names = (identifier | Expected("a name")) % comma;
constexpr auto pragma = word(".pragma") >> ((string | Expected("a string")) % comma) >> semicolon;
constexpr auto file = word(".file") >> needed_number >> +string >> *(comma >> needed_number);
constexpr auto location = (word(".loc") | word(".loc_intermediate")) >> +number
    >> *(comma >> identifier >> -((identifier | word(".debug_str")) >> -Mark('+')) >> *number);
constexpr auto tuning = Group(Syntax::directive, pragma | (keyword >> -((number | string) % comma)));

// Bodies.
constexpr auto prototype = word(".callprototype") >> -parameters >> identifier >> -parameters >> *tuning;
constexpr auto target_list = (word(".branchtargets") | word(".calltargets")) >> (declarator % comma);
constexpr auto label = Group(Syntax::label,
    identifier >> Mark(':') >> -Group(Syntax::directive, (prototype | target_list) >> semicolon));
constexpr auto instruction = Group(Syntax::instruction,
    -Group(Syntax::guard, Mark('@') >> Group(Syntax::expression, -prefix >> (name | Expected("a predicate"))))
    >> opcode >> *keyword >> expressions >> (Mark(';') | Expected("',' or ';'")));
constexpr auto block_def = Group(Syntax::block,
    Mark('{')
    >> *(label | instruction | Group(Syntax::directive, location | pragma | file) | declaration | block | Mark(';'))
    >> (Mark('}') | Expected("an instruction, a declaration, a label or '}'")));

// Module scope.
constexpr auto function = Group(Syntax::function,
    *attribute >> Group(Syntax::attribute, word(".entry") | word(".func")) >> *attribute
    >> -parameters >> (identifier | Expected("the function's name")) >> -parameters >> *tuning
    >> (skimmed | Mark(';') | Expected("';', or a body whose braces match")));
constexpr auto section = Group(Syntax::section,
    word(".section") >> (keyword | identifier | Expected("the section's name"))
    >> (skimmed | Expected("a section whose braces match")));
constexpr auto module_directive = Group(Syntax::directive,
    ((word(".version") | word(".address_size")) >> needed_number)
    | (word(".target") >> names) | (word(".alias") >> names >> semicolon) | file | pragma
    | (word(".nv_intermediate_source_section") >> (foreign_source | Expected("code blocks in braces"))));
constexpr auto top_level = (module_directive | section | function | declaration
                        | Expected("a PTX directive such as .version, .entry or .global")) >> *Mark(';');

// Sections.
constexpr auto datum = Group(Syntax::expression, -prefix >> (number | identifier | keyword) >> -(infix >> (number | identifier)));
constexpr auto data = Group(Syntax::directive, keyword >> (datum % comma))
    | Group(Syntax::label, identifier >> Mark(':')) | Expected("data such as '.b8 1', or a label");
// clang-format on

BOOST_SPIRIT_DEFINE(expression, attribute, declarator, block)

}  // namespace grammar

const Node* Parser::next(Statement kind) {
  if (scan_blank(at_) >= end_) return nullptr;
  tree_.clear();
  grammar::State state{source_, tree_};
  const auto parse = [&](const auto& rule) {
    rule.parse(at_, end_, grammar::Context(state), grammar::x3::unused, grammar::x3::unused);
  };
  switch (kind) {
    case Statement::top_level:
      parse(grammar::top_level);
      break;
    case Statement::block:
      parse(grammar::block | grammar::Expected("'{'"));
      break;
    case Statement::data:
      parse(grammar::data);
      break;
  }
  return tree_.data();
}

}  // namespace warpstep::ptx

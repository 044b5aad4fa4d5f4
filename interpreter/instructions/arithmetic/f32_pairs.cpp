// Two f32 operations in one handler, so that the first one's result stays in the host's registers.
#include "interpreter/instructions/arithmetic/f32_variants.hpp"
#include "interpreter/instructions/lanewise.hpp"
#include "interpreter/numeric/arithmetic.hpp"

namespace warpstep::arithmetic {
namespace {

template <auto Inner, auto Outer, bool ComesFirst>
struct Composition;

template <class... Inners, float (*Inner)(Inners...), class... Others,
          float (*Outer)(float, Others...), bool ComesFirst>
struct Composition<Inner, Outer, ComesFirst> {
  static float of(Inners... inners, Others... others) {
    const float inner = Inner(inners...);
    return ComesFirst ? Outer(inner, others...) : Outer(others..., inner);
  }
};

/// The portable ISA has no instruction for a multiply-add, and would gain nothing.
template <auto Meaning>
Handler with_vectors(VectorIsa isa) {
  using Body = lanewise_detail::Loop<Meaning>;
  return isa == VectorIsa::avx512 ? run_avx512<Body> : run_avx2<Body>;
}

template <auto Outer, bool ComesFirst>
Handler around(VectorIsa isa, Idiom inner) {
  const auto with = [isa]<auto Inner>() {
    return with_vectors<Composition<Inner, Outer, ComesFirst>::of>(isa);
  };
  switch (inner) {
    case Idiom::f32_add:
      return with.template operator()<kAddOnHost>();
    case Idiom::f32_subtract:
      return with.template operator()<kSubtractOnHost>();
    case Idiom::f32_multiply:
      return with.template operator()<kMultiplyOnHost>();
    case Idiom::f32_multiply_add:
      return with.template operator()<fused_on_host>();
    case Idiom::f32_negated_multiply_add:
      return with.template operator()<negating_product<fused_on_host>>();
    default:
      return nullptr;
  }
}

template <auto Add, auto Subtract, auto Multiply, auto MultiplyAdd>
Handler pair_among(VectorIsa isa, Idiom inner, Idiom outer, std::size_t source) {
  switch (outer) {
    case Idiom::f32_add:
      return around<Add, true>(isa, inner);
    case Idiom::f32_subtract:
      return source == 0 ? around<Subtract, true>(isa, inner) : around<Subtract, false>(isa, inner);
    case Idiom::f32_multiply:
      return around<Multiply, true>(isa, inner);
    case Idiom::f32_multiply_add:
      return source != 2 ? around<MultiplyAdd, true>(isa, inner)
                         : around<MultiplyAdd, false>(isa, inner);
    default:
      return nullptr;
  }
}

}  // namespace

Handler pair_handler(VectorIsa isa, const Operation& inner, const Operation& outer,
                     std::size_t source) {
  if (isa == VectorIsa::portable) return nullptr;
  if (outer.run == handler_with_any_nan(isa, outer.idiom)) {
    return pair_among<kAddOnHost, kSubtractOnHost, kMultiplyOnHost, fused_on_host>(
        isa, inner.idiom, outer.idiom, source);
  }
  return pair_among<numeric::add<float>, numeric::subtract<float>, numeric::multiply<float>,
                    numeric::multiply_add<float>>(isa, inner.idiom, outer.idiom, source);
}

}  // namespace warpstep::arithmetic

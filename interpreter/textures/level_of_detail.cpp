#include "interpreter/textures/level_of_detail.hpp"

#include <cmath>

#include "interpreter/numeric/special_functions.hpp"
#include "interpreter/textures/cubemap.hpp"

namespace warpstep::textures {
namespace {

int fixed(float level) {
  return std::isnan(level) ? 0 : static_cast<int>(std::clamp(level, -64.0F, 64.0F) * kWholeWeight);
}

float cut(float value, int fraction_bits) {
  return numeric::float_of(numeric::bits_of(value) & ~0U << (23 - fraction_bits));
}

/// In 256ths, from a table that the first 8 fraction bits index.
int logarithm(float value) {
  const std::uint32_t middle = numeric::bits_of(cut(value, 8)) | 1U << 14;
  return static_cast<int>(
             std::floor(numeric::sfu::log2(numeric::float_of(middle)) * kWholeWeight + 0.47F)) -
         (cut(value, 8) == cut(value, 0) ? 1 : 0);
}

/// The hardware's stand-in for a square root.
float length_of(Vector v) {
  for (float& component : v) component = std::isnan(component) ? 0 : cut(std::fabs(component), 10);
  std::sort(v.begin(), v.end());
  return cut(v[2] + v[1] * 11 / 32 + v[0] / 4, 10);
}

/// The longest of the footprint's sides and, scaled to match, its diagonals. The precision of each
/// step is fitted to measurements, and the result can be 2/256 of a level off.
int level_of_gradients(const Image& image, const Lookups& lookups, unsigned lane) {
  Vector x = vector_at(lookups.gradients[0], lane);
  Vector y = vector_at(lookups.gradients[1], lane);
  const float scale = image.cubemap ? 0.5F : 1.0F;
  if (image.cubemap) {
    x = project_gradient(vector_at(lookups.place, lane), x);
    y = project_gradient(vector_at(lookups.place, lane), y);
  }
  const std::array extents = {image.width, image.height,
                              image.layered || image.cubemap ? 0 : image.depth};
  Vector sum{};
  Vector difference{};
  for (unsigned axis = 0; axis < extents.size(); ++axis) {
    x[axis] = cut(x[axis], 9) * scale * static_cast<float>(extents[axis]);
    y[axis] = cut(y[axis], 9) * scale * static_cast<float>(extents[axis]);
    sum[axis] = x[axis] + y[axis];
    difference[axis] = x[axis] - y[axis];
  }
  const float diagonal = std::max(length_of(sum), length_of(difference)) * 11 / 16;
  const float longest = std::max({length_of(x), length_of(y), diagonal, 0x1p-64F});
  return logarithm(std::min(longest, 0x1p64F));
}

}  // namespace

int level_of_detail(const Descriptor& texture, const Lookups& lookups, unsigned lane) {
  const Sampler& sampler = texture.sampler;
  int wanted = 0;
  if (const auto* levels = static_cast<const float*>(lookups.level)) {
    wanted = fixed(levels[lane]) + fixed(sampler.level_bias);
  } else if (lookups.gradients[0][0] != nullptr) {
    wanted = level_of_gradients(texture.image, lookups, lane) + fixed(sampler.level_bias);
  }
  const int limited =
      std::max(std::min(wanted, fixed(sampler.max_level)), fixed(sampler.min_level));
  return std::clamp(limited, 0, (texture.image.levels - 1) * kWholeWeight);
}

}  // namespace warpstep::textures

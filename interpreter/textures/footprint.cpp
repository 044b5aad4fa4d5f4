// Loops over all lanes also compute for those that take no part, from whatever their cells hold.
#include "interpreter/textures/footprint.hpp"

#include <cmath>
#include <utility>

#include "interpreter/numeric/vectors.hpp"
#include "interpreter/textures/cubemap.hpp"
#include "interpreter/textures/level_of_detail.hpp"

namespace warpstep::textures {
namespace {

constexpr int kFractionBits = 8;

template <class T>
struct alignas(32) Row : Lanes<T> {};

template <class Test>
LaneMask lanes_where(Test test) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes |= LaneMask{test(lane)} << lane;
  return lanes;
}

/// The hardware takes a plain 1D texture for a 2D one with one row, which shows at the border.
unsigned dimensions_of(const Image& image, const Sampler& sampler) {
  if (image.depth != 0 && !image.layered && !image.cubemap) return 3;
  return image.height != 0 || (!image.layered && sampler.address_modes[1] == AddressMode::border)
             ? 2
             : 1;
}

/// From [-1, 1] to [0, 1]. Flooring first keeps a tiny negative value on its side of the middle.
double across_face(float place) {
  return (std::isnan(place) ? 0 : std::floor(place * 0x1p24) / 0x1p25) + 0.5;
}

Index extents_of(const Image& image) { return {image.width, image.rows(), image.slices()}; }
/// The bytes from one texel to the next along each axis.
std::array<std::uint64_t, 3> pitches_of(const Image& image) {
  return {image.format.bytes(), image.row_bytes(), image.slice_bytes()};
}

/// `weight` * `fraction` / 256, to the nearest.
int share(int weight, int fraction) {
  return (weight * fraction + kWholeWeight / 2) >> kFractionBits;
}

std::int64_t folded(std::int64_t index, std::int64_t size, AddressMode mode) {
  if (mode == AddressMode::clamp) return std::clamp<std::int64_t>(index, 0, size - 1);
  const std::int64_t period = mode == AddressMode::wrap ? size : 2 * size;
  const std::int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - 1 - phase;
}

Tap& add_tap(Footprint& footprint, LaneMask lanes, const Row<int>& weights, unsigned plane) {
  Tap& tap = footprint.taps[footprint.count++];
  tap.lanes = tap.readers = lanes;
  tap.border = 0;
  tap.plane = plane;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    tap.weights[lane] = weights[lane] & -static_cast<int>(lanes >> lane & 1);
  }
  return tap;
}

Row<int> whole_weights() {
  Row<int> weights;
  weights.fill(kWholeWeight);
  return weights;
}

/// Lookups in one mipmap level.
class Level {
 public:
  Level(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, unsigned number,
        Footprint& footprint)
      : image_(texture.image.level(number)),
        extents_(extents_of(image_)),
        pitches_(pitches_of(image_)),
        dimensions_(dimensions_of(image_, texture.sampler)),
        is_normalized_(texture.sampler.normalized_coordinates || texture.image.levels > 1 ||
                       image_.cubemap),
        is_seamless_(image_.cubemap && texture.sampler.seamless_cubemap),
        lanes_(lanes),
        footprint_(footprint),
        first_tap_(footprint.count) {
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      const AddressMode mode = texture.sampler.address_modes[axis];
      axes_[axis].mode = is_normalized_ || mode == AddressMode::border ? mode : AddressMode::clamp;
      const auto* places = static_cast<const float*>(lookups.place[axis]);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        axes_[axis].places[lane] = std::isnan(places[lane]) ? 0 : numeric::flushed(places[lane]);
      }
    }
    find_slices(lookups);
    for (unsigned axis = 0; axis < dimensions_; ++axis) to_texels(axis, lookups.offset[axis]);
  }

  void add_nearest(const Row<int>& weights, unsigned plane) {
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      for (double& place : axes_[axis].places) place = std::floor(place);
      if (image_.cubemap) clamp(axis, 1);
    }
    add(0, lanes_, weights, plane);
  }

  void add_linear(const Row<int>& weights, unsigned plane) {
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      split_between_centres(axis, axes_[axis].mode == AddressMode::clamp && !is_seamless_);
    }
    if (dimensions_ == 1) numeric::clear_vectors(axes_[1].fractions);
    if (dimensions_ < 3) return add_plane(0, lanes_, weights, plane);
    Row<int> near;
    Row<int> far;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      near[lane] = share(weights[lane], kWholeWeight - axes_[2].fractions[lane]);
      far[lane] = weights[lane] - near[lane];
    }
    for (unsigned z = 0; z < 2; ++z) {
      const Row<int>& part = z == 0 ? near : far;
      add_plane(4 * z, lanes_ & nonzero(part), part, plane + z);
    }
  }

  void add_corners() {
    for (unsigned axis = 0; axis < std::min(dimensions_, 2U); ++axis) {
      split_between_centres(axis, false);
    }
    if (dimensions_ == 3) axes_[2].places.fill(0);
    for (const unsigned corner : {2, 3, 1, 0}) add(corner, lanes_, whole_weights(), 0);
  }

  /// Gives their addresses to the taps that were added.
  void locate() {
    for (unsigned i = first_tap_; i < footprint_.count; ++i)
      locate(footprint_.taps[i], corners_[i]);
  }

 private:
  /// What one coordinate adds to an address.
  struct Step {
    Row<std::uint64_t> bytes;
    LaneMask outside;
    bool is_known = false;
  };
  struct Axis {
    /// In texels from construction on, and whole numbers by the time that taps are added.
    Row<double> places;
    Row<int> fractions;
    /// To the texel at the place, and to the next.
    std::array<Step, 2> steps;
    AddressMode mode;
  };

  static LaneMask nonzero(const Row<int>& row) {
    return lanes_where([&](unsigned lane) { return row[lane] != 0; });
  }

  void find_slices(const Lookups& lookups) {
    slices_.fill(image_.address);
    if (dimensions_ == 3 || extents_[2] == 1) return;
    const std::int64_t faces = image_.cubemap ? kFaces : 1;
    const std::int64_t last_layer = extents_[2] / faces - 1;
    for (const unsigned lane : EachLane{lanes_}) {
      slices_[lane] +=
          std::min<std::int64_t>(lookups.layer[lane], last_layer) * faces * pitches_[2];
      if (!image_.cubemap) continue;
      const FacePoint point = project(vector_at(lookups.place, lane));
      faces_[lane] = static_cast<std::uint8_t>(point.face);
      slices_[lane] += point.face * pitches_[2];
      axes_[0].places[lane] = across_face(point.s);
      axes_[1].places[lane] = across_face(point.t);
    }
  }

  void to_texels(unsigned axis, const std::int32_t* offsets) {
    const auto limited = [](double place) { return std::min(std::max(place, -0x1p30), 0x1p30); };
    Row<double>& places = axes_[axis].places;
    if (is_normalized_) {
      // The larger the texture, the more bits of a normalized coordinate are kept. For depth, the
      // step is only known to lie between 2,049 and 3,000.
      const std::uint32_t size =
          std::max({image_.width, image_.height, dimensions_ == 3 ? 3 * image_.depth : 0});
      const double resolution = size > 1U << 16 ? 0x1p23 : size > 1U << 13 ? 0x1p22 : 0x1p21;
      const double step = static_cast<double>(extents_[axis]) / resolution;
      // Whole periods of wrap and mirror make no difference, and would cost precision.
      const AddressMode mode = axes_[axis].mode;
      const double period = mode == AddressMode::wrap || mode == AddressMode::mirror ? 2 : 0;
      for (double& place : places) {
        const double near = limited(place);
        place = std::floor((near - period * std::trunc(near / 2)) * resolution) * step;
      }
    }
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      places[lane] = limited(places[lane]) + offsets[lane];
    }
  }

  void clamp(unsigned axis, double scale) {
    const double last = static_cast<double>(extents_[axis] - 1) * scale;
    for (double& place : axes_[axis].places) place = std::min(std::max(place, 0.0), last);
  }

  /// Leaves the texel whose centre comes before each place, and the fraction from there on.
  void split_between_centres(unsigned axis, bool clamps) {
    Row<double>& places = axes_[axis].places;
    for (double& place : places)
      place = std::floor(place * kWholeWeight + 0.5) - kWholeWeight / 2.0;
    if (clamps) clamp(axis, kWholeWeight);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const double texel = std::floor(places[lane] / kWholeWeight);
      axes_[axis].fractions[lane] = static_cast<int>(places[lane] - texel * kWholeWeight);
      places[lane] = texel;
    }
  }

  /// The weight is shared out along x and then along y, so that the parts always add up.
  void add_plane(unsigned first_corner, LaneMask lanes, const Row<int>& weights, unsigned plane) {
    const Row<int>& x = axes_[0].fractions;
    const Row<int>& y = axes_[1].fractions;
    std::array<Row<int>, 4> parts;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const int right = share(weights[lane], x[lane]);
      const int left = weights[lane] - right;
      parts[0][lane] = share(left, kWholeWeight - y[lane]);
      parts[3][lane] = share(right, y[lane]);
      parts[1][lane] = right - parts[3][lane];
      parts[2][lane] = left - parts[0][lane];
    }
    for (const unsigned lane : EachLane{is_seamless_ ? lanes : 0}) share_out_corner(lane, parts);
    const std::array takers = {lanes, lanes & nonzero(x), lanes & nonzero(y)};
    for (unsigned corner = 0; corner < parts.size(); ++corner) {
      const LaneMask taking = corner < 3 ? takers[corner] : takers[1] & takers[2];
      if (taking != 0) add(first_corner + corner, taking, parts[corner], plane);
    }
  }

  /// Only three texels meet at a corner of the cube. They share the fourth one's weight.
  void share_out_corner(unsigned lane, std::array<Row<int>, 4>& weights) const {
    const std::int64_t last = extents_[0] - 1;
    const std::int64_t x = texel(0, lane);
    const std::int64_t y = texel(1, lane);
    if ((x != -1 && x != last) || (y != -1 && y != last)) return;
    const unsigned missing = (x == last ? 1 : 0) + (y == last ? 2 : 0);
    const int third = (weights[missing][lane] + 1) / 3;
    weights[missing ^ 1][lane] += third;
    weights[missing ^ 2][lane] += third;
    weights[missing ^ 3][lane] += std::exchange(weights[missing][lane], 0) - 2 * third;
  }

  [[nodiscard]] std::int64_t texel(unsigned axis, unsigned lane) const {
    return static_cast<std::int64_t>(axes_[axis].places[lane]);
  }

  /// A bit of `corner` is set for each axis along which the tap lies one texel further.
  void add(unsigned corner, LaneMask lanes, const Row<int>& weights, unsigned plane) {
    corners_[footprint_.count] = static_cast<std::uint8_t>(corner);
    add_tap(footprint_, lanes, weights, plane);
  }

  void locate(Tap& tap, unsigned corner) {
    const LaneMask lanes = tap.lanes;
    numeric::copy_vectors<sizeof slices_>(tap.addresses.data(), slices_.data());
    LaneMask outside = 0;
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      const Step& step = step_along(axis, corner >> axis & 1);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) tap.addresses[lane] += step.bytes[lane];
      outside |= step.outside & lanes;
      if (axes_[axis].mode == AddressMode::border && !is_seamless_)
        tap.border |= step.outside & lanes;
    }
    tap.readers &= ~tap.border;
    for (const unsigned lane : EachLane{is_seamless_ ? outside : 0}) {
      tap.addresses[lane] = on_next_face(lane, corner);
    }
  }

  const Step& step_along(unsigned axis, unsigned further) {
    Step& step = axes_[axis].steps[further];
    if (std::exchange(step.is_known, true)) return step;
    const Row<double>& places = axes_[axis].places;
    Row<std::uint32_t> indices;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      indices[lane] =
          static_cast<int>(std::min(std::max(places[lane], -2.0), 0x1p31 - 2)) + further;
    }
    const auto size = static_cast<std::uint32_t>(extents_[axis]);
    step.outside = lanes_ & lanes_where([&](unsigned lane) { return indices[lane] >= size; });
    for (const unsigned lane : EachLane{step.outside}) {
      indices[lane] = folded(texel(axis, lane) + further, size, axes_[axis].mode);
    }
    const std::uint64_t pitch = pitches_[axis];
    for (unsigned lane = 0; lane < kWarpSize; ++lane) step.bytes[lane] = indices[lane] * pitch;
    return step;
  }

  [[nodiscard]] Address on_next_face(unsigned lane, unsigned corner) const {
    const std::int64_t size = extents_[0];
    Index at{texel(0, lane) + corner % 2, texel(1, lane) + corner / 2, faces_[lane]};
    const unsigned axis = at[0] >= 0 && at[0] < size ? 1 : 0;
    at[axis] = at[axis] < 0 ? -1 : size;
    at[1 - axis] = std::clamp<std::int64_t>(at[1 - axis], 0, size - 1);
    at = across_edge(at, size);
    return slices_[lane] + at[0] * pitches_[0] + at[1] * pitches_[1] +
           (at[2] - faces_[lane]) * pitches_[2];
  }

  Image image_;
  Index extents_;
  std::array<std::uint64_t, 3> pitches_;
  unsigned dimensions_;
  bool is_normalized_;
  bool is_seamless_;
  LaneMask lanes_;
  Footprint& footprint_;
  unsigned first_tap_;
  std::array<std::uint8_t, kMaxTaps> corners_;
  std::array<Axis, 3> axes_;
  /// The address of each lane's layer or face.
  Row<Address> slices_;
  Lanes<std::uint8_t> faces_;
};

/// Which level the lowest lane reads, which lanes do too, and how much they take of the next.
struct Blend {
  unsigned level = 0;
  LaneMask lanes;
  Row<int> coarser;

  Blend(const Descriptor& texture, const Lookups& lookups, LaneMask all) : lanes(all) {
    numeric::clear_vectors(coarser);
    const bool blends = texture.sampler.mipmap_filter == Filter::linear;
    for (const unsigned lane : EachLane{texture.image.levels > 1 ? all : 0}) {
      const int detail = level_of_detail(texture, lookups, lane) + (blends ? 0 : kWholeWeight / 2);
      const unsigned own = detail / kWholeWeight;
      if (lane == lowest_lane(all)) level = own;
      if (own != level) lanes &= ~lane_bit(lane);
      if (own == level && blends) coarser[lane] = detail % kWholeWeight;
    }
  }
};

LaneMask sample_levels(const Descriptor& texture, const Lookups& lookups, LaneMask all,
                       Footprint& footprint) {
  const Sampler& sampler = texture.sampler;
  footprint.is_filtered = sampler.filter == Filter::linear ||
                          (sampler.mipmap_filter == Filter::linear && texture.image.levels > 1);
  const Blend blend(texture, lookups, all);
  Row<int> weights = blend.coarser;
  LaneMask lanes = blend.lanes;
  for (unsigned step = 0; step < 2 && lanes != 0; ++step) {
    for (int& weight : weights) weight = kWholeWeight - weight;
    Level level(texture, lookups, lanes, blend.level + step, footprint);
    sampler.filter == Filter::linear ? level.add_linear(weights, 2 * step)
                                     : level.add_nearest(weights, 2 * step);
    level.locate();
    lanes = lanes_where([&](unsigned lane) { return blend.coarser[lane] != 0; });
  }
  return blend.lanes;
}

LaneMask fetch_texels(const Image& all_levels, const Lookups& lookups, LaneMask lanes,
                      Footprint& footprint) {
  unsigned number = 0;
  if (const auto* levels = static_cast<const std::uint32_t*>(lookups.level)) {
    const auto level_of = [&](unsigned lane) {
      return std::min(levels[lane], all_levels.levels - 1U);
    };
    number = level_of(lowest_lane(lanes));
    lanes &= lanes_where([&](unsigned lane) { return level_of(lane) == number; });
  }
  const Image image = all_levels.level(number);
  Tap& tap = add_tap(footprint, lanes, whole_weights(), 0);
  tap.addresses.fill(image.address);
  for (unsigned axis = 0; axis < 3; ++axis) {
    const bool is_layer = axis == 2 && image.layered;
    const auto* places = static_cast<const std::int32_t*>(lookups.place[axis]);
    const auto last = static_cast<double>(extents_of(image)[axis] - 1);
    const std::uint64_t pitch = pitches_of(image)[axis];
    Row<double> wanted;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      wanted[lane] = static_cast<double>(places[lane]) + lookups.offset[axis][lane];
    }
    if (is_layer) std::copy_n(lookups.layer, kWarpSize, wanted.data());
    Row<int> strays;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const double nearest = std::min(std::max(wanted[lane], 0.0), std::min(last, 0x1p31 - 1));
      strays[lane] = static_cast<int>(std::min(std::fabs(nearest - wanted[lane]), 1.0));
      tap.addresses[lane] += static_cast<std::uint32_t>(static_cast<int>(nearest)) * pitch;
    }
    if (lookups.level != nullptr) continue;
    tap.readers &= lanes_where([&](unsigned lane) { return strays[lane] == 0; });
  }
  return lanes;
}

}  // namespace

LaneMask sample(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, VectorIsa isa,
                Footprint& footprint) {
  // Only integer coordinates reach into linear memory.
  if (texture.image.buffer) {
    add_tap(footprint, lanes, whole_weights(), 0).readers = 0;
    return lanes;
  }
  numeric::run_with(isa, [&](auto) { lanes = sample_levels(texture, lookups, lanes, footprint); });
  return lanes;
}

LaneMask gather(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, VectorIsa isa,
                Footprint& footprint) {
  numeric::run_with(isa, [&](auto) {
    Level level(texture, lookups, lanes, 0, footprint);
    level.add_corners();
    level.locate();
  });
  return lanes;
}

LaneMask fetch(const Descriptor& texture, const Lookups& lookups, LaneMask lanes, VectorIsa isa,
               Footprint& footprint) {
  numeric::run_with(isa,
                    [&](auto) { lanes = fetch_texels(texture.image, lookups, lanes, footprint); });
  return lanes;
}

}  // namespace warpstep::textures

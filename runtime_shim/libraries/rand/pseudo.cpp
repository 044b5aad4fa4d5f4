// XORWOW (Marsaglia), MRG32k3a (L'Ecuyer) and Philox (Salmon and others), seeded and spaced as
// cuRAND's device API documents. A lane is one of the interleaved subsequences.
#include <Random123/philox.h>

#include <array>
#include <cmath>
#include <numbers>

#include "runtime_shim/libraries/rand/sequence.hpp"

namespace warpstep::libraries {
namespace {

using Word = std::uint32_t;
using Wide = std::uint64_t;

/// A linear map on `State`, held as the images of its basis. It jumps a generator ahead.
template <class State>
struct Jump {
  std::array<State, State::kRank> images;

  /// By one step.
  Jump() {
    for (std::size_t i = 0; i < images.size(); ++i) images[i] = State::basis(i).stepped();
  }

  State operator()(const State& state) const { return state.combination_of(images); }

  void double_distance() {
    const Jump half = *this;
    for (State& image : images) image = half(image);
  }

  static Jump by_power_of_two(int exponent) {
    Jump jump;
    while (exponent-- > 0) jump.double_distance();
    return jump;
  }

  static State ahead(State state, Wide steps) {
    for (Jump jump; steps != 0; steps >>= 1, jump.double_distance()) {
      if (steps % 2 != 0) state = jump(state);
    }
    return state;
  }
};

struct Xorshift {
  static constexpr std::size_t kRank = 160;
  std::array<Word, 5> words{};

  static Xorshift basis(std::size_t bit) {
    Xorshift state;
    state.words[bit / 32] = Word{1} << bit % 32;
    return state;
  }

  [[nodiscard]] Xorshift stepped() const {
    const Word oldest = words[0] ^ words[0] >> 2;
    return {
        {words[1], words[2], words[3], words[4], words[4] ^ words[4] << 4 ^ oldest ^ oldest << 1}};
  }

  [[nodiscard]] Xorshift combination_of(const std::array<Xorshift, kRank>& images) const {
    Xorshift sum;
    for (std::size_t bit = 0; bit < kRank; ++bit) {
      const Word mask = -(words[bit / 32] >> bit % 32 & 1);
      for (std::size_t i = 0; i < words.size(); ++i) sum.words[i] ^= images[bit].words[i] & mask;
    }
    return sum;
  }
};

/// The oldest term comes first.
template <Wide modulus, Wide oldest, Wide middle, Wide newest>
struct Recurrence {
  static constexpr std::size_t kRank = 3;
  static constexpr Wide kModulus = modulus;
  std::array<Wide, kRank> terms{};

  static Recurrence basis(std::size_t i) {
    Recurrence state;
    state.terms[i] = 1;
    return state;
  }

  [[nodiscard]] Recurrence stepped() const {
    const Wide sum = oldest * (modulus - terms[0]) + middle * terms[1] + newest * terms[2];
    return {{terms[1], terms[2], sum % modulus}};
  }

  [[nodiscard]] Recurrence combination_of(const std::array<Recurrence, kRank>& images) const {
    Recurrence sum;
    for (std::size_t i = 0; i < kRank; ++i) {
      for (std::size_t j = 0; j < kRank; ++j) {
        sum.terms[j] = (sum.terms[j] + terms[i] * images[i].terms[j]) % modulus;
      }
    }
    return sum;
  }
};

/// How the generators of whole words make fractions.
template <class Lane>
struct FromWords {
  float narrow() { return uniform_float(static_cast<Lane*>(this)->next()); }
  double wide() {
    const Wide low = static_cast<Lane*>(this)->next();
    return uniform_double(low ^ Wide{static_cast<Lane*>(this)->next()} << 21);
  }
};

struct XorwowLane : FromWords<XorwowLane> {
  static constexpr int kValuesInTurn = 1;
  static constexpr Word kWeylStep = 362437;
  Xorshift state;
  Word weyl = 0;

  Word next() {
    state = state.stepped();
    return state.words.back() + (weyl += kWeylStep);
  }
};

struct MrgLane {
  static constexpr int kValuesInTurn = 1;
  Recurrence<4294967087, 810728, 1403580, 0> first;
  Recurrence<4294944443, 1370589, 0, 527612> second;

  double difference() {
    first = first.stepped();
    second = second.stepped();
    const Wide a = first.terms.back();
    const Wide b = second.terms.back();
    return static_cast<double>(a > b ? a - b : a + decltype(first)::kModulus - b);
  }
  Word next() { return static_cast<Word>(static_cast<Wide>(difference() * 1.000000048662)); }
  double wide() { return difference() * 2.3283065498378288e-10; }
  float narrow() { return static_cast<float>(wide()); }
};

struct PhiloxLane : FromWords<PhiloxLane> {
  static constexpr int kValuesInTurn = 4;
  philox4x32_key_t key{};
  Word number = 0;
  Wide position = 0;
  philox4x32_ctr_t block{};

  Word next() {
    const Wide count = position / 4;
    const philox4x32_ctr_t counter{{Word(count), Word(count >> 32), number, 0}};
    if (position % 4 == 0) block = philox4x32(counter, key);
    return block.v[position++ % 4];
  }
};

/// Lanes take turns. A turn gives a lane's own number of values, or more to complete a normal pair.
template <class Lane>
class Interleaved : public Sequence {
 public:
  /// The lanes have skipped the whole rounds of `offset`.
  Interleaved(std::vector<Lane> lanes, Wide offset)
      : lanes_(std::move(lanes)),
        turn_(offset / Lane::kValuesInTurn % lanes_.size()),
        taken_(offset % Lane::kValuesInTurn) {
    for (std::size_t i = 0; i < turn_ * Lane::kValuesInTurn; ++i)
      lanes_[i / Lane::kValuesInTurn].next();
  }

  void fill(Distribution distribution, Matrix& values) override {
    const bool is_wide = values.type() == Type::f64;
    for (Index done = 0; done < values.rows();) {
      Lane lane = lanes_[turn_];
      const std::size_t count = draw(lane, distribution, is_wide);
      for (; taken_ < count && done < values.rows(); ++taken_, ++done) {
        if (distribution == Distribution::bits) {
          *reinterpret_cast<Word*>(values.data(done)) = static_cast<Word>(drawn_[taken_]);
        } else {
          values.set(done, 0, drawn_[taken_]);
        }
      }
      // A turn that a call leaves unfinished is drawn again by the next.
      if (taken_ < count) break;
      lanes_[turn_] = lane;
      turn_ = (turn_ + 1) % lanes_.size();
      taken_ = 0;
    }
  }

 private:
  std::size_t draw(Lane& lane, Distribution distribution, bool is_wide) {
    const auto uniform = [&] { return is_wide ? lane.wide() : lane.narrow(); };
    std::size_t count = 0;
    while (count < Lane::kValuesInTurn) {
      if (distribution != Distribution::normal) {
        drawn_[count++] = distribution == Distribution::bits ? lane.next() : uniform();
        continue;
      }
      const double radius = std::sqrt(-2 * std::log(uniform()));
      const double angle = 2 * std::numbers::pi * uniform();
      drawn_[count++] = radius * std::sin(angle);
      drawn_[count++] = radius * std::cos(angle);
    }
    return count;
  }

  std::vector<Lane> lanes_;
  std::size_t turn_;
  std::size_t taken_;
  std::array<double, 4> drawn_{};
};

/// Sets `member` in each lane, 2^`spacing` steps after that of the lane before.
template <class Lane, class State>
void spread(std::vector<Lane>& lanes, State Lane::*member, State state, int spacing, Wide offset) {
  const auto jump = Jump<State>::by_power_of_two(spacing);
  state = Jump<State>::ahead(state, offset / lanes.size());
  for (Lane& lane : lanes) {
    lane.*member = state;
    state = jump(state);
  }
}

template <class State>
State seeded(Word outer, Word inner) {
  constexpr Wide kDefaultTerm = 12345;
  const Wide ends = kDefaultTerm * outer % State::kModulus;
  return {{ends, kDefaultTerm * inner % State::kModulus, ends}};
}

}  // namespace

std::unique_ptr<Sequence> xorwow(Wide seed, Wide offset) {
  constexpr std::size_t kLanes = 4096;
  const Word low = (Word(seed) ^ 0xaad26b49) * 1099087573U;
  const Word high = (Word(seed >> 32) ^ 0xf7dcefdd) * 2591861531U;
  const Word weyl = 6615241 + low + high + XorwowLane::kWeylStep * Word(offset / kLanes);
  std::vector lanes(kLanes, XorwowLane{.weyl = weyl});
  const Xorshift start{
      {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
  spread(lanes, &XorwowLane::state, start, 67, offset);
  return std::make_unique<Interleaved<XorwowLane>>(std::move(lanes), offset);
}

std::unique_ptr<Sequence> mrg32k3a(Wide seed, Wide offset, bool has_legacy_order) {
  constexpr int kSpacing = 76;
  const Word low = seed == 0 ? 1 : Word(seed) ^ 0x55555555;
  const Word high = seed == 0 ? 1 : Word(seed >> 32) ^ 0xaaaaaaaa;
  std::vector<MrgLane> lanes(has_legacy_order ? 4096 : 81920);
  spread(lanes, &MrgLane::first, seeded<decltype(MrgLane::first)>(low, high), kSpacing, offset);
  spread(lanes, &MrgLane::second, seeded<decltype(MrgLane::second)>(high, low), kSpacing, offset);
  return std::make_unique<Interleaved<MrgLane>>(std::move(lanes), offset);
}

std::unique_ptr<Sequence> philox(Wide seed, Wide offset) {
  constexpr Word kLanes = 65536;
  std::vector<PhiloxLane> lanes;
  for (Word i = 0; i < kLanes; ++i) {
    lanes.push_back({{}, {{Word(seed), Word(seed >> 32)}}, i, offset / 4 / kLanes * 4});
  }
  return std::make_unique<Interleaved<PhiloxLane>>(std::move(lanes), offset);
}

}  // namespace warpstep::libraries

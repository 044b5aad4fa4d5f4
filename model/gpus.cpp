// One row for each GPU. The H100's was measured. The others hold what NVIDIA publishes for the
// capability, and what the driver is on public record as reporting for the product.
#include "model/device_model.hpp"

namespace warpstep::model {
namespace {

constexpr unsigned kKiB = 1 << 10;
constexpr std::uint64_t kMiB = 1 << 20;

// clang-format off
//                                threads blocks shared      reserved granule least carve-out
constexpr Multiprocessor kSm75 = {1024,  16,    64 * kKiB,  0,       256,    32 * kKiB};
constexpr Multiprocessor kSm80 = {2048,  32,    164 * kKiB, kKiB,    128,    0};
constexpr Multiprocessor kSm86 = {1536,  16,    100 * kKiB, kKiB,    128,    0};
constexpr Multiprocessor kSm89 = {1536,  24,    100 * kKiB, kKiB,    128,    0};
constexpr Multiprocessor kSm90 = {2048,  32,    228 * kKiB, kKiB,    128,    0};

constexpr auto kGpus = std::to_array<DeviceModel>({
  //                               multi-       clus-                                 MHz of       bus   f32:  copy
  //    product                    processors   ter  memory           L2              cores memory bits  f64   engines ECC
  {75,  "Tesla T4",                40,  kSm75,  1,   15'642'329'088,  4096 * kKiB,    1590, 5001,  256,  32,   3,      true},
  {80,  "NVIDIA A100-SXM4-80GB",   108, kSm80,  1,   84'987'740'160,  40960 * kKiB,   1410, 1593,  5120, 2,    3,      true},
  {86,  "NVIDIA GeForce RTX 3090", 82,  kSm86,  1,   25'447'170'048,  6144 * kKiB,    1695, 9751,  384,  64,   2,      false},
  {89,  "NVIDIA GeForce RTX 4090", 128, kSm89,  1,   25'250'627'584,  73728 * kKiB,   2520, 10501, 384,  64,   2,      false},
  {90,  "NVIDIA H100 80GB HBM3",   132, kSm90,  16,  85'017'493'504,  51200 * kKiB,   1980, 2619,  5120, 2,    3,      true},
  {100, "NVIDIA B200",             148, kSm90,  16,  182'630 * kMiB,  129536 * kKiB,  1965, 3996,  7680, 2,    3,      true},
  {103, "NVIDIA B300 SXM6 AC",     148, kSm90,  16,  274'114 * kMiB,  129536 * kKiB,  2032, 3996,  7680, 64,   3,      true},
  {120, "NVIDIA GeForce RTX 5090", 170, kSm89,  8,   33'668'857'856,  98304 * kKiB,   2407, 14001, 512,  64,   2,      false},
});
// clang-format on

}  // namespace

std::span<const DeviceModel> gpus() { return kGpus; }

}  // namespace warpstep::model

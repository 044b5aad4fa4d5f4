// thrust::sort of 32-bit keys, against std::sort.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>

#include "device_array.h"

int main() {
  std::vector<unsigned> keys(1 << 20);
  unsigned state = 1;
  for (unsigned& key : keys) key = state = state * 1664525u + 1013904223u;
  const DeviceArray device_keys(keys);
  unsigned* first = device_keys;
  const double kernel_s =
      device_seconds([&] { thrust::sort(thrust::device, first, first + keys.size()); });
  const double native_s = seconds([&] { std::sort(keys.begin(), keys.end()); });
  return print_times(device_keys.download() == keys, kernel_s, native_s);
}

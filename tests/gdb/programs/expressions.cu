// What people paste from their source into gdb.
#include <cstdio>

namespace geo {
struct Vec {
  float x, y;
  __host__ __device__ Vec operator+(const Vec& other) const { return {x + other.x, y + other.y}; }
  __host__ __device__ float& operator[](int index) { return index ? y : x; }
  __host__ __device__ float norm() const { return x * x + y * y; }
  static __device__ int rank() { return 2; }
};
__host__ __device__ float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y; }
enum class Side : char { left, right };

template <class Item, int kSize>
struct Row {
  Item items[kSize];
  template <class Sum>
  __device__ Sum total() const {
    Sum sum = 0;
    for (int i = 0; i < kSize; ++i) sum += items[i];
    return sum;  // @total
  }
};
}  // namespace geo

struct Named {
  int tag = 7;
};
struct Shape {
  int sides;
  __device__ virtual int area() const = 0;
  __device__ virtual int corners() const { return 0; }
};
struct Square : Named, Shape {
  int edge;
  __device__ Square(int length) : edge(length) { sides = 4; }
  __device__ int area() const override {
    auto scaled = [this, factor = 2](int extra) {
      return edge * factor + extra;  // @member_lambda
    };
    return edge * edge + scaled(0) - 6;  // @area
  }
  __device__ int corners() const override { return sides; }
};
struct Root {
  int depth = 5;
};
struct Left : virtual Root {
  int left = 1;
};
struct Leaf : Left {
  long padding[3] = {};
};

template <class Any>
struct Traits;
template <class Pointee, int kCount>
struct Traits<geo::Row<Pointee, kCount>> {
  static __device__ int count() {
    return kCount;  // @partial
  }
};

__device__ int counter;
__device__ int twice(int value) { return 2 * value; }
__device__ double mix(char a, long b, float c, double d, bool e, short f, int g, int h, int i) {
  return a + b + c + d + e + f + g + h + i;
}
__device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
__device__ int bump(int* place, int& step) {
  printf("bump\n");
  counter += step;
  return *place += step;
}
__device__ int overwrite(int& first, int& second) {
  first = 5;
  return second;
}
__device__ int add_up(const int* values) { return values[0] + values[1]; }
__device__ int meet() { return __syncthreads_count(1); }
__device__ int spin(int n) {
  while (n != 0) n |= 1;
  return n;
}
__device__ __noinline__ int measure(const Shape* shape) {
  return shape->area() + shape->corners();  // @measure
}

struct Pair {
  int values[2];
};

template <class Element, int kTile, geo::Side kSide, bool kFast = true>
__global__ void tiled(Element* out, int count, const __grid_constant__ Pair pair) {
  __shared__ int tile[kTile];
  tile[threadIdx.x] = 100 + threadIdx.x;
  geo::Vec a{1, 2}, b{3, 4};
  geo::Row<short, 3> row{{1, 2, 3}};
  Square square(3);
  Leaf leaf;
  Left& middle = leaf;
  int calls = 0;
  int own = threadIdx.x;
  auto weigh = [&calls, count](int value) {
    calls++;
    return value * count + kTile;  // @lambda
  };
  int sum = measure(&square) + weigh(2) + row.total<int>() + Traits<decltype(row)>::count();
  sum += (a + b).norm() + a[1] + dot(a, b) + geo::Vec::rank() + middle.depth + meet() + spin(0);
  sum += twice(own) + mix(1, 2, 3, 4, true, 6, 7, 8, 9) + factorial(3);
  int none = 0, spare = 0;
  sum += overwrite(spare, none) * add_up(pair.values);
  out[threadIdx.x] = sum + bump(&tile[own], none);  // @end
}

int main() {
  float* out;
  geo::Vec v{1, 1};
  cudaMallocManaged(&out, 2 * sizeof *out);
  tiled<float, 16, geo::Side::right><<<1, 2>>>(out, 40, {{20, 3}});
  cudaDeviceSynchronize();
  printf("%g %g\n", out[1], (v + v).norm() + v[0] + dot(v, v));
}

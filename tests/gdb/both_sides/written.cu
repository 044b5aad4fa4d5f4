// Ordinary C++ for both sides: searches, sorting, classes, templates, lambdas and recursion.
#include <cstring>

#define SWAP(a, b) { auto kept = a; a = b; b = kept; }
#define ADVANCE() state = state * 5 + 1
#define scramble(x) ((x) ^= (x) >> 3)

constexpr int kThreads = 3;
constexpr int kCount = 6;

namespace geometry {

struct Vec {
  float x, y;
  __host__ __device__ Vec operator+(const Vec& other) const {
    Vec sum{x + other.x, y + other.y};
    return sum;
  }
  __host__ __device__ float dot(Vec other) const {
    float along = x * other.x;
    along += y * other.y;
    return along;
  }
};

struct Shape {
  int sides = 0;
  __host__ __device__ virtual int area() const { return 0; }
};

struct Rectangle : Shape {
  int width, height;
  __host__ __device__ Rectangle(int w, int h) : width(w), height(h) {
    sides = 4;
  }
  __host__ __device__ int area() const override {
    int inside = width * height;
    return inside + sides;
  }
};

}  // namespace geometry

enum class Mode { rising, falling, level };

template <class T, int Capacity>
struct Stack {
  T items[Capacity] = {};
  int size = 0;
  __host__ __device__ void push(T item) {
    if (size < Capacity)
      items[size++] = item;
  }
  __host__ __device__ T pop() {
    T top = items[size - 1];
    --size;
    return top;
  }
};

__host__ __device__ __forceinline__ int clamp(int value, int low, int high) {
  if (value < low)
    value = low;
  else if (value > high)
    value = high;
  return value;
}

__host__ __device__ int lower_bound(const int* sorted, int count, int key) {
  int low = 0;
  int high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

__host__ __device__ int bubble_sort(int* values, int count) {
  int passes = 0;
  bool swapped = true;
  while (swapped) {
    swapped = false;
    for (int i = 1; i < count; ++i) {
      int left = values[i - 1];
      int right = values[i];
      if (left <= right)
        continue;
      SWAP(left, right);
      values[i - 1] = left;
      values[i] = right;
      swapped = true;
    }
    passes++;
  }
  return passes;
}

__host__ __device__ unsigned gcd(unsigned a, unsigned b) {
  if (b == 0)
    return a;
  unsigned rest = a % b;
  unsigned result = gcd(b, rest);
  return result;
}

__host__ __device__ int last_tried(int limit) {
  int tries = 0;
  int last = -1;
  do {
    last = tries * 5;
    tries++;
    if (tries == limit)
      break;
  } while (true);
  limit = limit * 2;
  return tries;
}

__host__ __device__ Mode trend(const int* first, const int* last) {
  Mode mode = Mode::level;
  const int* previous = first;
  for (const int* next = first + 1; next != last; ++next) {
    long long step = (long long)*next - *previous;
    bool is_flat = step == 0;
    if (!is_flat)
      mode = step > 0 ? Mode::rising : Mode::falling;
    previous = next;
  }
  return mode;
}

template <class Function>
__host__ __device__ int fold(const int* values, int count, Function function) {
  int total = 0;
  for (int i = 0; i < count; i += 2)
    total = function(total, values[i]);
  return total;
}

__host__ __device__ double newton(double square) {
  double root = square;
  double error = 1;
  for (short round = 0; round < 4; round++) {
    error = root * root - square;
    if (error < 0.01)
      goto done;
    root -= error / (2 * root);
  }
done:
  return root;
}

// nvcc names the value from before `+= 3` again after it.
__host__ __device__ int restated(int seed) {
  int total = 250, sign = 1;
  int i = 0;
  do {
    total += 3;
    if (seed & 1)
      sign = -sign;
  } while (++i < 3);
  do {
    i++;
    int inner = 0;
    while (inner++ < 2)
      sign *= 2;
  } while (i < 5);
  return total + sign;
}

// The last assignment to each of these is compiled to nothing.
__host__ __device__ int dropped(int seed) {
  int state = seed, mixed = 99 * seed, count = seed, chosen = 0;
  int sum = state + mixed + count;
  ADVANCE();
  scramble(mixed);
  (count)++;
  chosen = seed > 1 ? seed * 2 : seed * 3; sum += chosen; chosen = seed + 10;
  geometry::Vec both{2, float(seed)};
  auto [across, down] = both;
  auto& [left, top] = both;
  top += across;
  return sum + int(down + left);
}

__host__ __device__ int subject(int seed) {
  int values[kCount] = {};
  unsigned state = seed * 2654435761u;
  for (int& value : values) {
    state = state * 1664525u + 1013904223u;
    value = state >> 26;
  }
  Mode mode = trend(values, values + kCount - 1);
  int passes = bubble_sort(values, kCount);
  int place = lower_bound(values, kCount, 30);
  char letter = 'a' + place;
  int score = 0;
  switch (mode) {
    case Mode::rising:
      score = 10;
      break;
    case Mode::falling:
      score = -10;
      [[fallthrough]];
    default:
      score += passes;
  }
  score = clamp(score, -5, 5);
  int calls = 0;
  auto weigh = [&calls, seed](int total, int value) {
    calls++;
    int weighted = value * seed;
    return total + weighted;
  };
  int folded = fold(values, kCount, weigh);
  Stack<short, 3> stack;
  stack.push(place);
  stack.push(passes);
  short popped = stack.pop();
  geometry::Vec a{1.5f, float(seed)};
  geometry::Vec b = a + a;
  float along = b.dot(a);
  geometry::Rectangle rectangle(seed, 3);
  const geometry::Shape& shape = rectangle;
  int area = shape.area();
  double root = newton(area);
  unsigned divisor = gcd(area * 6, 27 + seed);
  int tries = last_tried(seed + 1);
  tries += restated(seed) + dropped(seed);
  return score + folded + calls + popped + int(along) + int(root) + divisor + tries + letter;
}

__global__ void kernel(int* out) {
  out[threadIdx.x] = subject(threadIdx.x + 1);
  __syncthreads();
  out[threadIdx.x] += 1;  // @end
}

int main() {
  int expected[kThreads], *out;
  for (int i = 0; i < kThreads; ++i) expected[i] = subject(i + 1) + 1;
  cudaMallocManaged(&out, sizeof expected);
  kernel<<<1, kThreads>>>(out);
  cudaDeviceSynchronize();
  return memcmp(out, expected, sizeof expected) != 0;
}

// Six workloads: their inputs, their shapes, and each as a plain one-thread loop.
// Every kernel takes (const float* a, const float* b, const int* index, float* out, int* bins, int
// n).
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "timing.h"

struct Workload {
  std::string name;
  int n = 0;
  size_t threads = 0;  // in blocks of 256
  std::vector<float> a, b, out;
  std::vector<int> index, bins = std::vector<int>(256);
};

// `work` scales the amount of work; 1 takes the plain loop some tens of milliseconds.
// All inputs are small integers, so sums are exact in any order.
inline Workload make_workload(const std::string& name, double work) {
  Workload w;
  w.name = name;
  auto multiple = [](double value, int of) { return std::max(1, int(value / of)) * of; };
  if (name == "matmul")
    w.n = multiple(512 * std::cbrt(work), 16);
  else if (name == "mandelbrot")
    w.n = multiple(768 * std::sqrt(work), 16);
  else if (name == "spmv")
    w.n = multiple((1 << 19) * work, 256);
  else if (name == "saxpy" || name == "reduce" || name == "histogram")
    w.n = multiple((1 << 24) * work, 256);
  else
    std::fprintf(stderr, "no workload named '%s'\n", name.c_str()), std::exit(2);

  w.threads = name == "matmul" || name == "mandelbrot" ? size_t(w.n) * w.n : w.n;
  unsigned state = 1;
  auto next = [&] { return (state = state * 1664525u + 1013904223u) >> 8; };
  size_t values = w.threads;
  if (name == "spmv") {  // index holds n + 1 row starts, then the columns
    w.index.push_back(0);
    for (int row = 0; row < w.n; ++row) w.index.push_back(w.index.back() + 1 + next() % 32);
    values = w.index.back();
    for (size_t k = 0; k < values; ++k) w.index.push_back(next() % w.n);
  } else {
    w.index.resize(name == "histogram" ? w.n : 1);
    for (int& value : w.index) value = next() % 256;
  }
  w.a.resize(values), w.b.resize(w.threads), w.out.resize(w.threads);
  for (float& value : w.a) value = next() % 8;
  for (float& value : w.b) value = next() % 8;
  return w;
}

inline void run_plain_loop(Workload& w) {
  const int n = w.n;
  if (w.name == "saxpy") {
    for (int i = 0; i < n; ++i) w.out[i] = 2 * w.a[i] + w.b[i];
  } else if (w.name == "matmul") {
    for (int row = 0; row < n; ++row)
      for (int k = 0; k < n; ++k)
        for (int col = 0; col < n; ++col)
          w.out[row * n + col] += w.a[row * n + k] * w.b[k * n + col];
  } else if (w.name == "reduce") {
    for (int i = 0; i < n; ++i) w.out[i / 256] += w.a[i];
  } else if (w.name == "histogram") {
    for (int i = 0; i < n; ++i) ++w.bins[w.index[i]];
  } else if (w.name == "spmv") {
    for (int row = 0; row < n; ++row)
      for (int k = w.index[row]; k < w.index[row + 1]; ++k)
        w.out[row] += w.a[k] * w.b[w.index[n + 1 + k]];
  } else {
    for (int i = 0; i < n * n; ++i) {
      const float cx = std::fma(float(i % n), 3.f / n, -2.f),
                  cy = std::fma(float(i / n), 3.f / n, -1.5f);
      float x = 0, y = 0;
      int steps = 0;
      for (; steps < 256 && std::fma(x, x, y * y) < 4; ++steps) {
        const float next_x = std::fma(x, x, std::fma(-y, y, cx));
        y = std::fma(x + x, y, cy), x = next_x;
      }
      w.out[i] = steps;
    }
  }
}

// Checks the kernel's results against the plain loop and prints both times.
inline int report(Workload& w, const std::vector<float>& out, const std::vector<int>& bins,
                  double kernel_s) {
  const double native_s = seconds([&] { run_plain_loop(w); });
  return print_times(out == w.out && bins == w.bins, kernel_s, native_s);
}

// Pointers that have been through memory.
#include "case.cuh"

/// Two allocations, their addresses in device memory, and how far the second is from the first.
struct Rows {
  int* rows[2] = {zeros(), zeros()};
  int** table = reinterpret_cast<int**>(allocate(sizeof rows));
  long distance = rows[1] - rows[0];

  Rows() { cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice); }
};

// case pointer_from_a_table: out-of-bounds | past a device allocation
// fix: Compare the index
__global__ void set_in_rows(int** table, long index) {
  int* row = table[threadIdx.x];
  for (int* at = row; at < row + 2; ++at) at[threadIdx.x == 0 ? index : 0] = 1;  // here
}
CASE(pointer_from_a_table) {
  const Rows rows;
  set_in_rows<<<1, 2>>>(rows.table, Fixed ? 4 : rows.distance + 4);
}

// case pointer_from_an_accessor: out-of-bounds | past a device allocation
// fix: Compare the index
struct View {
  int* first;
  __device__ __noinline__ int& operator[](long index) const { return first[index]; }
};
__global__ void copy_between(const View* views, long index) {
  views[0][index] = views[1][0];  // here
}
CASE(pointer_from_an_accessor) {
  const Rows rows;
  copy_between<<<1, 1>>>(reinterpret_cast<View*>(rows.table), Fixed ? 4 : rows.distance + 4);
}

// case pointer_from_a_list_of_arguments: out-of-bounds | past a device allocation
// fix: Compare the index
struct List {
  int* rows[16];
};
__global__ void set_in_list(List list, long index) {
  list.rows[blockIdx.x][index] = 1;  // here
}
CASE(pointer_from_a_list_of_arguments) {
  const Rows rows;
  set_in_list<<<1, 1>>>({{rows.rows[0]}}, Fixed ? 4 : rows.distance);
}

// case pointer_that_its_block_stored: out-of-bounds | past a device allocation
// fix: Compare the index
__global__ void store_then_set(int** table, int* row, long index) {
  table[blockIdx.x] = row;
  __syncthreads();
  table[blockIdx.x][blockIdx.x == 40 ? index : blockIdx.x] = 1;  // here
}
CASE(pointer_that_its_block_stored) {
  const Rows rows;
  store_then_set<<<64, 1>>>(reinterpret_cast<int**>(zeros()), rows.rows[0], Fixed ? 40 : rows.distance);
}

// case pointer_from_the_turn_before: none
__global__ void set_one_turn_late(int** table, int count) {
  int* previous = nullptr;
#pragma unroll 1
  for (int turn = 0; turn <= count; ++turn) {
    int* next = table[turn % count];
    if (turn != 0) previous[turn] = 1;
    previous = next;
  }
}
CASE(pointer_from_the_turn_before) { set_one_turn_late<<<1, 1>>>(Rows().table, 2); }

// case both_sides_overrun: out-of-bounds | ; 4-byte write
// fix: Compare the index
__global__ void copy_each(int* out, const int* in) {
  out[threadIdx.x] = in[threadIdx.x];  // here
}
CASE(both_sides_overrun) { copy_each<<<1, Fixed ? 32 : 33>>>(allocate(128), zeros(128)); }

// case overrun_into_the_callers_frame: out-of-bounds | starts 4 bytes before
// fix: Compare the index
__device__ __noinline__ int sum_levels(int level, int index) {
  volatile int slots[8];
  for (int i = 0; i < 8; ++i) slots[i] = level;
  const int below = level == 0 ? 0 : sum_levels(level - 1, index);
  return below + slots[level == 0 ? index : 0];  // here
}
KERNEL_CASE(overrun_into_the_callers_frame, 1, 32) {
  data[threadIdx.x] = sum_levels(1 + threadIdx.x % 3, data[99] - !Fixed);
}

// case overrun_of_a_callers_array: out-of-bounds | ends 4 bytes past
// fix: Compare the index
__device__ __noinline__ void mark_levels(int* marks, int level) {
  volatile int own[4];
  own[level % 4] = level;
  marks[level] = own[level % 4];  // here
  if (level != 0) mark_levels(marks, level - 1);
  own[level % 4] = 0;
}
KERNEL_CASE(overrun_of_a_callers_array, 1, 32) {
  int marks[4];
  mark_levels(marks, data[99] + (Fixed ? 3 : 4));
  data[threadIdx.x] = marks[data[99]];
}

// case overrun_of_an_alloca: out-of-bounds | ends 4 bytes past
// fix: Compare the index
KERNEL_CASE(overrun_of_an_alloca, 1, 32) {
  const int count = 4 * (1 + threadIdx.x % 2 + data[99]);
  volatile int* first = static_cast<int*>(alloca(count * sizeof(int)));
  volatile int* second = static_cast<int*>(alloca(count * sizeof(int)));
  second[0] = 1;
  first[count - Fixed] = 2;  // here
  data[threadIdx.x] = second[0];
}

// case allocas_of_a_loop: none
KERNEL_CASE(allocas_of_a_loop, 1, 32) {
  volatile int *latest = nullptr, *before = nullptr;
  for (int turn = 0; turn < 3 + data[99]; ++turn) {
    before = latest;
    latest = static_cast<int*>(alloca(16 + data[99]));
    latest[0] = before != nullptr ? before[0] + 1 : 0;
  }
  data[threadIdx.x] = latest[0] + before[0];
}

// case overrun_into_an_earlier_alloca: out-of-bounds | starts 4 bytes before
// fix: Compare the index
KERNEL_CASE(overrun_into_an_earlier_alloca, 1, 32) {
  volatile int* before = nullptr;
#pragma unroll 1
  for (int turn = 0; turn < 3 + data[99]; ++turn) {
    volatile int* latest = static_cast<int*>(alloca(16 + data[99]));
    latest[0] = before != nullptr ? before[0] + 1 : 0;
    latest[turn == 2 && !Fixed ? -1 : 1] = 0;  // here
    before = latest;
  }
  data[threadIdx.x] = before[0];
}

// case overrun_after_many_calls: out-of-bounds | ends 4 bytes past
// fix: Compare the index
__device__ __noinline__ int mark_deepest(int* first, int* second, int level, int index) {
  if (level == 0) return first[index] = 1;  // here
  if (level % 3 == 0) return mark_deepest(second, first, level - 1, index) ^ level;
  return mark_deepest(first, second, level - 1, index) * 3 + level;
}
__device__ __noinline__ int own_marks(int* other, int turns, int level, int index) {
  int marks[4] = {};
  if (turns != 0) return own_marks(marks, turns - 1, level, index) * 3 + marks[index % 4];
  // Its calls swap the two an odd number of times.
  return mark_deepest(marks, other, level, index) + marks[index % 4];
}
template <bool Fixed>
__global__ void mark_locals(int* data) {
  data[threadIdx.x] = own_marks(nullptr, 2 + data[99], 39 + threadIdx.x % 2 * 6, data[99] + 4 - Fixed);
}
CASE(overrun_after_many_calls) {
  cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10);
  mark_locals<Fixed><<<1, 32>>>(zeros());
}

// case argument_strays_after_many_calls: out-of-bounds | past a device allocation of 4096 bytes
// fix: Compare the index
__global__ void mark_globals(int* first, int* second, int index) { *first = mark_deepest(first, second, 36, index); }
CASE(argument_strays_after_many_calls) {
  cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10);
  int *first = zeros(), *second = zeros();
  mark_globals<<<1, 1>>>(first, second, Fixed ? 1 : second - first);
}

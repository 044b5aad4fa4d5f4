#include "case.cuh"

// case third_reader: race | another stream
// fix: Record an event
__global__ void read_all(const int* in, int* out) {
  out[threadIdx.x] = in[threadIdx.x];  // here
}
__global__ void overwrite(int* out) {
  out[threadIdx.x] = threadIdx.x;  // here
}
CASE(third_reader) {
  int* shared = zeros();
  const cudaStream_t writer = new_stream();
  for (int reader = 0; reader < 4; ++reader) {
    const cudaStream_t stream = new_stream();
    read_all<<<1, 32, 0, stream>>>(shared, allocate());
    if (Fixed || reader != 1) order(stream, writer);
  }
  overwrite<<<1, 32, 0, writer>>>(shared);
}

// case earlier_kernel_of_a_stream: race | another stream
// fix: Record an event
__global__ void fill_at(int* out, int at) {
  out[at + threadIdx.x] = at;  // here
}
CASE(earlier_kernel_of_a_stream) {
  int* buffer = zeros();
  const cudaStream_t first = new_stream(), second = new_stream();
  fill_at<<<1, 32, 0, first>>>(buffer, 0);
  if (Fixed) cudaStreamSynchronize(first);
  fill_at<<<1, 32, 0, first>>>(buffer, 64);
  fill_at<<<1, 32, 0, second>>>(buffer, 16);
}

// case memset_and_kernel: race | copy or fill
// fix: Record an event
__global__ void add_one(int* data) {
  data[threadIdx.x] += 1;  // here
}
CASE(memset_and_kernel) {
  int* buffer = zeros();
  const cudaStream_t stream = new_stream();
  cudaMemsetAsync(buffer, 1, kBytes, Fixed ? stream : new_stream());  // here
  add_one<<<1, 32, 0, stream>>>(buffer);
}

// case counter_cleared_in_another_stream: race | copy or fill
// fix: Record an event
__global__ void count_threads(int* counter) {
  atomicAdd(counter, 1);  // here
}
CASE(counter_cleared_in_another_stream) {
  int* counter = zeros();
  const cudaStream_t stream = new_stream();
  cudaMemsetAsync(counter, 0, sizeof(int), Fixed ? stream : new_stream());  // here
  count_threads<<<1, 32, 0, stream>>>(counter);
}

// case halves_in_two_streams: none
CASE(halves_in_two_streams) {
  int *buffer = allocate(), *pinned;
  cudaMallocHost(&pinned, kBytes);
  for (int half = 0; half < 2; ++half) {
    const cudaStream_t stream = new_stream();
    const int at = half * 33;
    for (int index = 0; index < 33; ++index) pinned[at + index] = index;
    cudaMemcpyAsync(buffer + at, pinned + at, 33 * sizeof(int), cudaMemcpyDefault, stream);
    add_one<<<1, 33, 0, stream>>>(buffer + at);
    cudaMemcpyAsync(pinned + at, buffer + at, 33 * sizeof(int), cudaMemcpyDefault, stream);
  }
  cudaDeviceSynchronize();
  cudaFreeHost(pinned);
}

// case graph_without_an_edge: race
// fix: edge
__global__ void stamp(int* out, int value) {
  out[threadIdx.x] = value;  // here
}
CASE(graph_without_an_edge) {
  int* buffer = zeros();
  const cudaStream_t main = new_stream(), side = new_stream();
  cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
  order(main, side);
  stamp<<<1, 32, 0, side>>>(buffer, 1);
  if (Fixed) order(side, main);
  stamp<<<1, 32, 0, main>>>(buffer, 2);
  order(side, main);
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamEndCapture(main, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int turn = 0; turn < 2; ++turn) cudaGraphLaunch(runnable, main);
}

// case flag_between_streams: race
// fix: __threadfence()
__global__ void publish(int* data, bool fences) {
  data[1] = 5;  // here
  if (fences) __threadfence();
  atomicExch(data, 1);
}
__global__ void await(int* data) {
  while (atomicAdd(data, 0) == 0) {}
  __threadfence();
  data[2] = data[1];  // here
}
CASE(flag_between_streams) {
  int* buffer = zeros();
  await<<<1, 1, 0, new_stream()>>>(buffer);
  publish<<<1, 1, 0, new_stream()>>>(buffer, Fixed);
}

// case host_reads_download: race | by the host
// fix: Synchronise with the stream
CASE(host_reads_download) {
  int* pinned;
  cudaMallocHost(&pinned, kBytes);
  const cudaStream_t stream = new_stream();
  cudaMemcpyAsync(pinned, zeros(), kBytes, cudaMemcpyDefault, stream);  // here
  if (Fixed) cudaStreamSynchronize(stream);
  printf("%d\n", pinned[5]);  // here
  cudaFreeHost(pinned);
}

// case host_refills_upload: race | by the host
// fix: Synchronise with the stream
CASE(host_refills_upload) {
  int* pinned;
  cudaMallocHost(&pinned, kBytes);
  const cudaStream_t stream = new_stream();
  cudaMemcpyAsync(allocate(), pinned, kBytes, cudaMemcpyDefault, stream);  // here
  if (Fixed) cudaStreamSynchronize(stream);
  pinned[5] = 1;  // here
  cudaFreeHost(pinned);
}

// case host_polls_a_flag: race | by the host
// fix: __threadfence_system()
__global__ void answer(int* mailbox, bool fences) {
  mailbox[1] = 42;  // here
  if (fences) __threadfence_system();
  *static_cast<volatile int*>(mailbox) = 1;
}
CASE(host_polls_a_flag) {
  int* mailbox;
  cudaMallocHost(&mailbox, kBytes);
  *mailbox = 0;
  answer<<<1, 1>>>(mailbox, Fixed);
  while (*static_cast<volatile int*>(mailbox) == 0) {}
  printf("%d\n", static_cast<volatile int*>(mailbox)[1]);  // here
  cudaFreeHost(mailbox);
}

// case callback_reads_download: none
CASE(callback_reads_download) {
  int* pinned;
  cudaMallocHost(&pinned, kBytes);
  const cudaStream_t stream = new_stream();
  cudaMemcpyAsync(pinned, zeros(), kBytes, cudaMemcpyDefault, stream);
  cudaLaunchHostFunc(stream, [](void* data) { printf("%d\n", *static_cast<int*>(data)); }, pinned);
  cudaStreamSynchronize(stream);
  cudaFreeHost(pinned);
}

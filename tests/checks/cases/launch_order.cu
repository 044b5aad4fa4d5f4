#include "case.cuh"

__global__ void produce(int* data) {
  cudaTriggerProgrammaticLaunchCompletion();
  data[threadIdx.x] = 1;
}

template <bool Waits>
__global__ void consume(const int* data, int* out) {
  if (Waits) cudaGridDependencySynchronize();
  out[threadIdx.x] = data[threadIdx.x];
  cudaGridDependencySynchronize();
}

template <class... Parameters, class... Arguments>
void launch_with(cudaLaunchAttribute attribute, cudaStream_t stream, void (*kernel)(Parameters...),
                 Arguments... arguments) {
  const cudaLaunchConfig_t config{1, 32, 0, stream, &attribute, 1};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

cudaLaunchAttribute overlap() {
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  return attribute;
}

template <class Work>
void as_graph(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph);
  cudaGraphLaunch(instance, stream);
}

// case read_before_grid_wait: race | programmatic dependent launch
// fix: griddepcontrol.wait
CASE(read_before_grid_wait) {
  int *data = zeros(), *out = zeros();
  produce<<<1, 32>>>(data);
  launch_with(overlap(), nullptr, consume<Fixed>, data, out);
}

// case event_between_dependent_launches: race | programmatic dependent launch
// fix: griddepcontrol.wait
CASE(event_between_dependent_launches) {
  int *data = zeros(), *out = zeros();
  const cudaStream_t stream = new_stream(), other = new_stream();
  produce<<<1, 32, 0, stream>>>(data);
  cudaMemsetAsync(out, 0, kBytes, other);
  order(other, stream);
  order(stream, other);
  launch_with(overlap(), stream, consume<Fixed>, data, out);
}

// case read_before_grid_wait_in_graph: race | programmatic dependent launch
// fix: griddepcontrol.wait
CASE(read_before_grid_wait_in_graph) {
  int *data = zeros(), *out = zeros();
  const cudaStream_t stream = new_stream();
  as_graph(stream, [&] {
    produce<<<1, 32, 0, stream>>>(data);
    launch_with(overlap(), stream, consume<Fixed>, data, out);
  });
}

template <bool Waits>
void consume_after_early_event(cudaStream_t stream, cudaStream_t other, int* data, int* out,
                               bool is_programmatic = true) {
  cudaLaunchAttribute attribute{is_programmatic ? cudaLaunchAttributeProgrammaticEvent
                                                : cudaLaunchAttributeLaunchCompletionEvent};
  cudaEventCreateWithFlags(&attribute.val.programmaticEvent.event, cudaEventDisableTiming);
  launch_with(attribute, stream, produce, data);
  cudaStreamWaitEvent(other, attribute.val.programmaticEvent.event);
  consume<Waits><<<1, 32, 0, other>>>(data, out);
  order(other, stream);
}

// case read_after_programmatic_event: race | programmatic dependent launch
// fix: griddepcontrol.wait
CASE(read_after_programmatic_event) {
  consume_after_early_event<Fixed>(new_stream(), new_stream(), zeros(), zeros());
}

// case read_after_programmatic_event_in_graph: race | programmatic dependent launch
// fix: griddepcontrol.wait
CASE(read_after_programmatic_event_in_graph) {
  int *data = zeros(), *out = zeros();
  const cudaStream_t stream = new_stream(), other = new_stream();
  as_graph(stream, [&] { consume_after_early_event<Fixed>(stream, other, data, out); });
}

// case wait_after_launch_completion_event: race | stream
// fix: event
CASE(wait_after_launch_completion_event) {
  consume_after_early_event<true>(new_stream(), new_stream(), zeros(), zeros(), Fixed);
}

// case wait_after_launch_completion_edge: race | stream
// fix: event
CASE(wait_after_launch_completion_edge) {
  int *data = zeros(), *out = zeros();
  const cudaStream_t stream = new_stream(), other = new_stream();
  as_graph(stream, [&] { consume_after_early_event<true>(stream, other, data, out, Fixed); });
}

// case read_of_the_launch_before_last: race | programmatic dependent launch
// fix: griddepcontrol.wait
template <bool WaitsFirst>
__global__ void relay() {
  if (WaitsFirst) cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
}
CASE(read_of_the_launch_before_last) {
  int *data = zeros(), *out = zeros();
  produce<<<1, 32>>>(data);
  launch_with(overlap(), nullptr, relay<Fixed>);
  launch_with(overlap(), nullptr, consume<false>, data, out);
}

// case read_only_load_after_grid_wait: race | read-only cache
// fix: __restrict__
template <bool Fixed>
__global__ void consume_cached(const int* data, int* out) {
  cudaGridDependencySynchronize();
  out[threadIdx.x] = Fixed ? data[threadIdx.x] : __ldg(&data[threadIdx.x]);  // here
}
CASE(read_only_load_after_grid_wait) {
  int *data = zeros(), *out = zeros();
  produce<<<1, 32>>>(data);
  launch_with(overlap(), nullptr, consume_cached<Fixed>, data, out);
}

// case copy_between_dependent_launches: none
CASE(copy_between_dependent_launches) {
  int *data = zeros(), *out = zeros();
  produce<<<1, 32>>>(data);
  cudaMemsetAsync(out, 0, kBytes);
  launch_with(overlap(), nullptr, consume<false>, data, out);
}

// case fill_hidden_by_atomics: race | stream
// fix: event
__global__ void count(int* data) { atomicAdd(&data[threadIdx.x], 1); }  // here
CASE(fill_hidden_by_atomics) {
  int* data = zeros();
  const cudaStream_t stream = new_stream(), other = new_stream();
  cudaMemsetAsync(data, 0, kBytes, stream);  // here
  if (Fixed) order(stream, other);
  count<<<2, 32, 0, stream>>>(data);
  count<<<2, 32, 0, other>>>(data);
}

// case one_of_forty_streams_not_awaited: race | stream
// fix: event
__global__ void look(const int* data, int* out) { *out = *data; }  // here
CASE(one_of_forty_streams_not_awaited) {
  int *data = zeros(), *out = zeros();
  const cudaStream_t last = new_stream();
  for (int index = 0; index < 40; ++index) {
    const cudaStream_t stream = new_stream();
    look<<<1, 1, 0, stream>>>(data, out + index);
    if (Fixed || index != 3) order(stream, last);
  }
  cudaMemsetAsync(data, 0, kBytes, last);  // here
}

// case flag_to_the_host_at_device_scope: race | only to its own GPU
// fix: __threadfence_system()
template <bool Fixed>
__global__ void publish(int* data, volatile int* flag) {
  *data = 1;  // here
  Fixed ? __threadfence_system() : __threadfence();
  *flag = 1;
}
CASE(flag_to_the_host_at_device_scope) {
  int *data, *flag;
  cudaMallocHost(&data, kBytes);
  cudaMallocHost(&flag, kBytes);
  *flag = 0;
  publish<Fixed><<<1, 1>>>(data, flag);
  while (*static_cast<volatile int*>(flag) == 0) {
  }
  printf("%d\n", *data);  // here
  cudaFreeHost(data);
  cudaFreeHost(flag);
}

// case texture_of_fresh_data: race | read-only cache
// fix: texture
template <bool Fixed>
__global__ void refetch(int* data, cudaTextureObject_t texture) {
  data[threadIdx.x] = 1;  // here
  __syncthreads();
  data[32 + threadIdx.x] = Fixed ? data[31 - threadIdx.x] : tex1Dfetch<int>(texture, 31 - threadIdx.x);  // here
}
CASE(texture_of_fresh_data) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  int* data = zeros();
  resource.res.linear = {data, cudaCreateChannelDesc<int>(), kBytes};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  refetch<Fixed><<<1, 32>>>(data, texture);
}

// case counter_reset_by_the_last_thread: none
KERNEL_CASE(counter_reset_by_the_last_thread, 4, 64) {
  if (atomicAdd(data, 1) == gridDim.x * blockDim.x - 1) *data = 0;
}

template <bool Fences>
__global__ void produce_for_host(int* data) {
  data[threadIdx.x] = 1;
  if (Fences) __threadfence_system();
  cudaTriggerProgrammaticLaunchCompletion();
}

// case host_reads_after_programmatic_event: race | the host has not waited for
// fix: Synchronise
CASE(host_reads_after_programmatic_event) {
  int* data;
  cudaMallocHost(&data, kBytes);
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticEvent};
  cudaEventCreateWithFlags(&attribute.val.programmaticEvent.event, cudaEventDisableTiming);
  produce<<<1, 32>>>(data + 32);
  launch_with(attribute, nullptr, produce_for_host<Fixed>, data);
  cudaEventSynchronize(attribute.val.programmaticEvent.event);
  printf("%d\n", data[32]);
  printf("%d\n", data[0]);  // here
  cudaFreeHost(data);
}

// The last warp of block 0 triggers. Block 1 only ends.
__global__ void fence_around_trigger(int* data, bool triggers_first, bool waits_for_fences) {
  const bool triggers = blockIdx.x == 0 && threadIdx.x >= 32;
  if (triggers && triggers_first) cudaTriggerProgrammaticLaunchCompletion();
  data[64 * blockIdx.x + threadIdx.x] = 1;
  __threadfence_system();
  if (waits_for_fences) __syncthreads();
  if (triggers) cudaTriggerProgrammaticLaunchCompletion();
}

int* await_trigger(bool triggers_first, bool waits_for_fences) {
  int* data;
  cudaMallocHost(&data, kBytes);
  cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticEvent};
  cudaEventCreateWithFlags(&attribute.val.programmaticEvent.event, cudaEventDisableTiming);
  const cudaLaunchConfig_t config{2, 64, 0, nullptr, &attribute, 1};
  cudaLaunchKernelEx(&config, fence_around_trigger, data, triggers_first, waits_for_fences);
  cudaEventSynchronize(attribute.val.programmaticEvent.event);
  printf("%d\n", data[64]);
  return data;
}

// case fenced_after_the_trigger: race | the host has not waited for
// fix: Synchronise
CASE(fenced_after_the_trigger) {
  int* data = await_trigger(!Fixed, true);
  printf("%d\n", data[32]);  // here
  cudaFreeHost(data);
}

// case fenced_beside_the_trigger: race | the host has not waited for
// fix: Synchronise
CASE(fenced_beside_the_trigger) {
  int* data = await_trigger(false, Fixed);
  printf("%d\n", data[0]);  // here
  cudaFreeHost(data);
}

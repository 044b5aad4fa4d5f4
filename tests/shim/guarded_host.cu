// Hosts that use the rest of a page while a kernel has a part of it.
#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <poll.h>
#include <spawn.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>
#include <vector>
#include <condition_variable>

#include "cases.cuh"

constexpr int N = 64;

__global__ void fill(int* data) { data[threadIdx.x] = 1; }
__global__ void fill_late(int* data) {
  unsigned x = threadIdx.x;
  for (int i = 0; i < 3000000; i++) x = x * 1664525 + (x >> 7) + 1;
  data[threadIdx.x] = x;
}
__global__ void work_until(volatile int* stop, int* turns) {
  while (!*stop) atomicAdd(turns, 1);
}
__global__ void sum(const int* data, int* total) { atomicAdd(total, data[threadIdx.x]); }

struct Page {
  int busy[N];
  int idle[N];
  char path[16];
  struct stat status;
  std::mutex mutex;
};

// A kernel writes `busy` until this is destroyed.
struct Launched {
  Page* page;
  Launched() {
    OK(cudaMallocManaged(&page, sizeof(Page)));
    new (page) Page{};
    start();
  }
  ~Launched() { OK(cudaFree(page)); }
  void start() { fill<<<1, N>>>(page->busy); }
  Page* operator->() { return page; }
};

volatile int sink;

void await_sleep(const std::atomic<pid_t>& thread, long call) {
  for (long now = -1; now != call; std::this_thread::yield()) {
    FILE* state = fopen(("/proc/self/task/" + std::to_string(thread) + "/syscall").c_str(), "r");
    if (state != nullptr) fscanf(state, "%ld", &now), fclose(state);
  }
}

template <class Sleep> std::thread sleeping_thread(long call, Sleep sleep) {
  std::atomic<pid_t> id{0};
  std::thread thread([&id, sleep] { id = gettid(), sleep(); });
  await_sleep(id, call);
  return thread;
}

void block_all_signals() {
  sigset_t all, now;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  sigprocmask(SIG_BLOCK, nullptr, &now);
  EXPECT(sigismember(&now, SIGSEGV) && sigismember(&now, SIGINT));
}

CASE(blocked_signals) {
  block_all_signals();
  Launched page;
  std::thread([&] {
    page->idle[0] = 1;
    if (errs) sink = page->busy[3];  // blocked_signals
  }).join();
}

CASE(first_of_many_busy_pages) {
  Launched pages[40];
  for (Launched& page : pages) page->idle[0] = 1;
  if (errs) sink = pages[0]->busy[3];  // first_of_many_busy_pages
}

CASE(last_of_many_busy_pages) {
  Launched waited_for[3];
  OK(cudaDeviceSynchronize());
  Launched pages[40];
  EXPECT(waited_for[1]->busy[3] == 1);
  if (errs) sink = pages[39]->busy[3];  // last_of_many_busy_pages
}

CASE(access_in_handler) {
  static Launched page;
  struct sigaction action = {};
  sigfillset(&action.sa_mask);
  action.sa_handler = [](int) {
    page->idle[0] = 7;
    if (errs) sink = page->busy[3];  // access_in_handler
  };
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  EXPECT(page->idle[0] == 7);
}

CASE(own_handlers) {
  static sigjmp_buf escape;
  static volatile int faults, traps;
  char* closed = static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Launched page;
  EXPECT(signal(SIGSEGV, [](int) { faults = faults + 1, siglongjmp(escape, 1); }) == SIG_DFL);
  signal(SIGTRAP, [](int) { traps = traps + 1; });
  page->idle[0] = 1;
  EXPECT(faults == 0 && traps == 0);
  for (int i = 0; i < 2; i++) {
    if (!sigsetjmp(escape, 1)) *static_cast<volatile char*>(closed) = 1;
  }
  raise(SIGTRAP);
  EXPECT(faults == 2 && traps == 1);
  if (errs) sink = page->busy[3];  // own_handlers
}

CASE(real_crash) {
  Launched page;
  *static_cast<volatile char*>(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}

CASE(many_harmless_accesses) {
  Launched page;
  const itimerval often = {{0, 500}, {0, 500}}, never = {};
  static Page* shared = page.page;
  signal(SIGALRM, [](int) { ++shared->idle[1]; });
  setitimer(ITIMER_REAL, &often, nullptr);
  for (int i = 0; i < 20000; i++) static_cast<volatile int*>(page->idle)[0] = i;
  setitimer(ITIMER_REAL, &never, nullptr);
  if (errs) sink = page->busy[N - 1];  // many_harmless_accesses
}

CASE(reads_into_memory) {
  Launched page;
  const int zeros = open("/dev/zero", O_RDONLY);
  std::thread([&] {
    iovec parts[] = {{page->idle, 8}, {page->idle + 8, 8}};
    EXPECT(read(zeros, page->idle, sizeof page->idle) == sizeof page->idle);
    EXPECT(pread(zeros, page->idle, 8, 0) == 8 && readv(zeros, parts, 2) == 16);
    EXPECT(read(-1, page->idle, 8) == -1 && errno == EBADF);
    if (errs) EXPECT(read(zeros, page->busy + N - 1, 8) == 8);  // reads_into_memory
  }).join();
}

CASE(writes_from_memory) {
  Launched page;
  FILE* file = tmpfile();
  int ends[2];
  setvbuf(file, nullptr, _IONBF, 0);
  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
  EXPECT(send(ends[0], page->idle, 8, 0) == 8 && recv(ends[1], page->idle + 8, 64, 0) == 8);
  EXPECT(fwrite(page->idle, sizeof(int), N, file) == N);
  if (errs) EXPECT(fwrite(page->busy, sizeof(int), N, file) == N);  // writes_from_memory
}

CASE(other_system_calls) {
  Launched page;
  strcpy(page->path, "/dev/zero");
  const int zeros = open(page->path, O_RDONLY);
  EXPECT(zeros >= 0 && stat(page->path, &page->status) == 0);
  EXPECT(syscall(SYS_read, zeros, page->idle, 8) == 8);
  EXPECT(system("true") == 0);
  std::thread([] {}).join();
  if (fork() == 0) _exit(access(page->path, R_OK));
  EXPECT(wait(page->idle) > 0 && page->idle[0] == 0);
  if (errs) EXPECT(syscall(SYS_read, zeros, page->busy, 8) == 8);  // other_system_calls
}

CASE(mutex_on_the_page) {
  Launched page;
  std::vector<std::thread> threads;
  for (int i = 0; i < 3; i++) {
    threads.emplace_back([&] {
      for (int round = 0; round < 200; round++) {
        const std::lock_guard lock(page->mutex);
        ++page->idle[0];
        std::this_thread::yield();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT(page->idle[0] == 600);
  if (errs) page->busy[0] = 2;  // mutex_on_the_page
}

CASE(read_that_began_earlier) {
  Launched page;
  int ends[2];
  OK(cudaDeviceSynchronize());
  EXPECT(pipe(ends) == 0);
  std::thread reader = sleeping_thread(SYS_read, [&] { EXPECT(read(ends[0], page->idle, 4) == 4); });
  page.start();
  if (errs) sink = page->busy[0];  // read_that_began_earlier
  EXPECT(write(ends[1], "data", 4) == 4);
  reader.join();
  EXPECT(memcmp(page->idle, "data", 4) == 0);
}

// Runs something again and again in another thread.
struct Repeater {
  std::atomic<int> turns{0};
  std::atomic<bool> is_over{false};
  std::thread thread;

  template <class Turn> explicit Repeater(Turn turn) : thread([this, turn] {
    for (; !is_over; ++turns) turn();
  }) {
    while (turns < 3) std::this_thread::yield();
  }
  ~Repeater() { is_over = true, thread.join(); }
};

CASE(beside_harmless_accesses) {
  Launched page;
  const Repeater other([&] { ++static_cast<volatile int*>(page->idle)[0]; });
  if (errs) sink = page->busy[0];  // beside_harmless_accesses
}

CASE(handler_beside_harmless_accesses) {
  static std::atomic<int> handled;
  static Launched page;
  signal(SIGUSR1, [](int) {
    if (errs) sink = page->busy[0];  // handler_beside_harmless_accesses
    handled = 1;
  });
  const Repeater other([&] { ++static_cast<volatile int*>(page->idle)[0]; });
  std::thread sleeper = sleeping_thread(SYS_pause, [] { while (handled == 0) pause(); });
  while (handled == 0) pthread_kill(sleeper.native_handle(), SIGUSR1), usleep(1000);
  sleeper.join();
  EXPECT(signal(SIGUSR1, SIG_IGN) != SIG_DFL);
}

CASE(beside_a_thread_that_waits_for_a_lock) {
  Launched page;
  page->mutex.lock();
  std::thread waiter = sleeping_thread(SYS_futex, [&] { const std::lock_guard lock(page->mutex); });
  if (errs) sink = page->busy[0];  // beside_a_thread_that_waits_for_a_lock
  page->mutex.unlock();
  waiter.join();
}

CASE(beside_other_calls) {
  std::vector<int> data(N);
  int* other = allocate<int>(N);
  OK(cudaDeviceSynchronize());
  OK(cudaHostRegister(data.data(), N * sizeof(int), 0));
  fill<<<1, N>>>(data.data());
  {
    const cudaStream_t stream = new_stream();
    const Repeater launcher([&] {
      fill<<<1, N, 0, stream>>>(other);
      OK(cudaStreamSynchronize(stream));
    });
    if (errs) sink = data.data()[5];  // beside_other_calls
  }
  OK(cudaHostUnregister(data.data()));
  OK(cudaFree(other));
}

CASE(after_starting_a_thread) {
  static std::atomic<bool> is_over;
  std::vector<int> data(N);
  OK(cudaHostRegister(data.data(), N * sizeof(int), 0));
  fill<<<1, N>>>(data.data());
  std::thread other([] { while (!is_over) std::this_thread::yield(); });
  if (errs) sink = data.data()[5];  // after_starting_a_thread
  is_over = true;
  other.join();
  OK(cudaHostUnregister(data.data()));
}

CASE(poll_of_the_page) {
  Launched page;
  int ends[2];
  EXPECT(pipe(ends) == 0);
  pollfd* watched = new (page->idle) pollfd{ends[0], POLLIN};
  std::thread poller = sleeping_thread(SYS_poll, [&] { EXPECT(poll(watched, 1, -1) == 1); });
  if (errs) sink = page->busy[0];  // poll_of_the_page
  EXPECT(write(ends[1], "", 1) == 1);
  poller.join();
}

// All three sleep from before the process's first CUDA call.
CASE(calls_that_began_before_any_guard) {
  constexpr int kText = 200000;
  struct alignas(4096) Neighbours {
    char text[kText];
    struct stat status;
    int data[N];
  };
  Neighbours* page = new Neighbours{};
  for (int i = 0; i < kText; i++) page->text[i] = i % 251;
  int ends[2], other_ends[2];
  EXPECT(pipe(ends) == 0 && pipe(other_ends) == 0);
  std::thread writer = sleeping_thread(SYS_write, [&] { EXPECT(write(ends[1], page->text, kText) == kText); });
  std::thread gatherer = sleeping_thread(SYS_writev, [&] {
    char* text = static_cast<char*>(memcpy(aligned_alloc(4096, 1 << 18), page->text, kText));
    iovec parts[] = {{text, 100}, {text + 100, 100000}, {text + 100100, kText - 100100}};
    EXPECT(writev(other_ends[1], parts, 3) == kText);
  });
  std::thread waiter = sleeping_thread(SYS_rt_sigtimedwait, [&] {
    sigset_t all;
    sigfillset(&all), block_all_signals();
    EXPECT(sigwaitinfo(&all, nullptr) == SIGUSR2 && stat("/dev/zero", &page->status) == 0);
  });
  OK(cudaHostRegister(page->data, sizeof page->data, 0));
  fill<<<1, N>>>(page->data);
  for (const int end : {ends[0], other_ends[0]}) {
    static char text[kText];
    EXPECT(fread(text, 1, kText, fdopen(end, "r")) == kText && memcmp(text, page->text, kText) == 0);
  }
  pthread_kill(waiter.native_handle(), SIGUSR2);
  writer.join(), gatherer.join(), waiter.join();
  if (errs) sink = page->data[5];  // calls_that_began_before_any_guard
  OK(cudaHostUnregister(page->data));
}

// The kernel has the bytes just after `path`.
struct Tail {
  int head[2];
  char path[8];
  int busy[N];
};

template <class Use> void use_tail(Use use) {
  Tail* tail;
  OK(cudaMallocManaged(&tail, 2 * sizeof(Tail)));
  memset(tail, 0, 2 * sizeof(Tail));
  strcpy(tail[1].path, "/dev");
  fill<<<1, N>>>(tail[1].busy);
  use(tail[1]);
  OK(cudaFree(tail));
}

CASE(access_that_starts_in_idle_bytes) {
  use_tail([](Tail& tail) {
    typedef volatile long __attribute__((aligned(4))) Pair;
    sink = *reinterpret_cast<Pair*>(tail.path + 4 * errs);  // access_that_starts_in_idle_bytes
  });
}

CASE(copy_that_starts_in_idle_bytes) {
  use_tail([](Tail& tail) {
    char copy[32];
    volatile size_t size = errs ? 17 : 16;
    EXPECT(strlen(tail.path) == 4 && strcmp(strcpy(copy, tail.path), tail.path) == 0);
    memcpy(copy, &tail, size);  // copy_that_starts_in_idle_bytes
  });
}

CASE(string_function) {
  use_tail([](Tail& tail) {
    sink = strlen(errs ? reinterpret_cast<char*>(tail.busy + 1) : tail.path);  // string_function
  });
}

CASE(string_instruction) {
  Launched page;
  int *from = page->idle, *to = errs ? page->busy : page->idle + 1;
  asm volatile("movsl" : "+S"(from), "+D"(to) : : "memory");  // string_instruction
}

CASE(cancelled_read) {
  static std::atomic<bool> unwound;
  static int ends[2];
  Launched page;
  pthread_t reader;
  EXPECT(pipe(ends) == 0);
  pthread_create(&reader, nullptr, [](void*) -> void* {
    struct Guard { ~Guard() { unwound = true; } } guard;
    char byte;
    return reinterpret_cast<void*>(read(ends[0], &byte, 1));
  }, nullptr);
  pthread_cancel(reader);
  pthread_join(reader, nullptr);
  EXPECT(unwound);
  if (errs) sink = page->busy[0];  // cancelled_read
}

CASE(long_kernel) {
  Launched page;
  OK(cudaDeviceSynchronize());
  fill_late<<<1, N>>>(page->busy);
  page->idle[0] = 1;
  if (errs) sink = page->busy[0];  // long_kernel
}

CASE(kernel_that_works_until_stopped) {
  Launched page;
  int* turns = allocate<int>();
  work_until<<<1, 1>>>(page->idle, turns);
  if (errs) sink = page->busy[0];  // kernel_that_works_until_stopped
  *static_cast<volatile int*>(page->idle) = 1;
  OK(cudaFree(turns));
}

CASE(only_read_by_kernel) {
  int *pinned, *total = allocate<int>();
  OK(cudaMallocHost(&pinned, 2 * N * sizeof(int)));
  memset(pinned, 0, 2 * N * sizeof(int));
  sum<<<1, N>>>(pinned, total);
  sink = pinned[0];
  pinned[N] = 1;  // a guarded place
  if (errs) pinned[N - 1] = 1;  // only_read_by_kernel
  OK(cudaFreeHost(pinned));
  OK(cudaFree(total));
}

CASE(registered_on_the_heap) {
  std::string path = "/dev/./././././././zero";
  std::vector<int> before(8), data(N), after(8);
  OK(cudaHostRegister(data.data(), N * sizeof(int), 0));
  fill<<<1, N>>>(data.data());
  before[7] = after[0] = 5;
  FILE* zeros = fopen(path.c_str(), "r");
  EXPECT(zeros != nullptr && fread(after.data(), 4, 8, zeros) == 8 && fclose(zeros) == 0);
  EXPECT(cudaGetLastError() == cudaSuccess);
  if (errs) sink = data.data()[5];  // registered_on_the_heap
  std::thread([&] { EXPECT(access(path.c_str(), R_OK) == 0); }).join();
  OK(cudaHostUnregister(data.data()));
  EXPECT(data[5] == 1 && before[7] == 5 && after[0] == 0);
}

CASE(registered_file) {
  const int file = memfd_create("results", 0);
  int word = 0;
  EXPECT(ftruncate(file, 3 * 4096) == 0);
  int* mapped = static_cast<int*>(mmap(nullptr, 3 * 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  OK(cudaHostRegister(mapped + 1, 10000, 0));
  fill<<<1, N>>>(mapped + 1024);
  if (errs) sink = mapped[1030];  // registered_file
  OK(cudaDeviceSynchronize());
  EXPECT(pread(file, &word, 4, 4096) == 4 && word == 1);
  int* total = allocate<int>();
  word = 100;
  EXPECT(pwrite(file, &word, 4, 4100) == 4);
  sum<<<1, N>>>(mapped + 1024, total);
  OK(cudaMemcpy(&word, total, 4, cudaMemcpyDeviceToHost));
  EXPECT(word == 100 + N - 1);
  OK(cudaHostUnregister(mapped + 1));
  mapped[1024] = 55;
  EXPECT(pread(file, &word, 4, 4096) == 4 && word == 55);
  OK(cudaFree(total));
}

CASE(registered_between_processes) {
  int* shared = static_cast<int*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  int ends[2], status;
  char byte;
  EXPECT(pipe(ends) == 0);
  if (fork() == 0) _exit(read(ends[0], &byte, 1) != 1 || shared[5] != 1);
  OK(cudaHostRegister(shared, 8192, 0));
  fill<<<1, N>>>(shared);
  if (errs) shared[5] = 1;  // registered_between_processes
  OK(cudaDeviceSynchronize());
  EXPECT(write(ends[1], "", 1) == 1 && wait(&status) > 0 && status == 0);
  OK(cudaHostUnregister(shared));
}

// Threads that sleep in different calls from before the first guard, and must not notice it.
struct Sleepers {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_over = false;
  int ends[2];
  std::vector<std::thread> threads;

  template <class Sleep> void add(long call, Sleep sleep) { threads.push_back(sleeping_thread(call, sleep)); }
  Sleepers() {
    EXPECT(pipe(ends) == 0);
    add(SYS_poll, [this] {
      pollfd watched = {ends[0], POLLIN};
      EXPECT(poll(&watched, 1, 600000) == 1);
    });
    add(SYS_futex, [this] {
      std::unique_lock lock(mutex);
      changed.wait(lock, [this] { return is_over; });
    });
    add(SYS_rt_sigtimedwait, [] {
      sigset_t all;
      int signal;
      sigfillset(&all), block_all_signals();
      sigdelset(&all, SIGCHLD);  // Linux queues it for a traced process, though it is ignored
      EXPECT(sigwait(&all, &signal) == 0 && signal == SIGUSR2);
    });
  }
  ~Sleepers() {
    EXPECT(write(ends[1], "", 1) == 1);
    mutex.lock(), is_over = true, mutex.unlock();
    changed.notify_all();
    pthread_kill(threads.back().native_handle(), SIGUSR2);
    for (std::thread& thread : threads) thread.join();
  }
};

CASE(call_in_a_thread_that_never_touched) {
  static Page* shared;
  int ends[2];
  EXPECT(pipe(ends) == 0);
  std::thread older([&] {
    pollfd watched = {ends[0], POLLIN};
    EXPECT(poll(&watched, 1, -1) == 1 && stat("/dev/zero", &shared->status) == 0);
  });
  Launched page;
  shared = page.page;
  EXPECT(write(ends[1], "", 1) == 1);
  older.join();
  std::thread([] { EXPECT(stat("/dev/zero", &shared->status) == 0); }).join();
  if (errs) sink = page->busy[0];  // call_in_a_thread_that_never_touched
}

CASE(registered_among_threads) {
  struct alignas(4096) Neighbours {
    Sleepers sleepers;
    char path[16] = "/dev/zero";
    int data[N];
  };
  Neighbours* page = new Neighbours;
  OK(cudaHostRegister(page->data, sizeof page->data, 0));
  for (int round = 0; round < 2; round++) {
    fill<<<1, N>>>(page->data);
    std::thread([&] {
      pid_t child;
      int status;
      char* words[] = {const_cast<char*>("true"), page->path, nullptr};
      EXPECT(access(page->path, R_OK) == 0);
      EXPECT(posix_spawnp(&child, words[0], nullptr, nullptr, words, environ) == 0);
      EXPECT(wait(&status) == child && status == 0);
      if (errs && round == 1) sink = page->data[5];  // registered_among_threads
    }).join();
    OK(cudaDeviceSynchronize());
  }
  OK(cudaHostUnregister(page->data));
  delete page;
}

CASE(registered_on_the_stack) {
  static volatile int signals;
  int data[N];
  struct stat status;
  signal(SIGUSR1, [](int) { signals = signals + 1; });
  OK(cudaHostRegister(data, sizeof data, 0));
  fill<<<1, N>>>(data);
  signal(SIGUSR2, [](int) { signals = signals + 1; });
  raise(SIGUSR1), raise(SIGUSR2);
  EXPECT(signals == 2 && stat("/dev/zero", &status) == 0 && cudaGetLastError() == cudaSuccess);
  std::thread([&] { EXPECT(stat("/dev/zero", &status) == 0); }).join();
  if (errs) sink = data[5];  // registered_on_the_stack
  OK(cudaDeviceSynchronize());
  EXPECT(data[5] == 1);
  OK(cudaHostUnregister(data));
}

CASE(registered_on_a_threads_stack) {
  std::thread([] {
    int data[N];
    OK(cudaHostRegister(data, sizeof data, 0));
    fill<<<1, N>>>(data);
    if (errs) sink = data[5];  // registered_on_a_threads_stack
    OK(cudaHostUnregister(data));
    EXPECT(data[5] == 1);
  }).join();
}

// Each side writes its data and then its flag, which lie in different kinds of memory.
__global__ void answer(int* data, volatile int* flags, int rounds) {
  for (int round = 1; round <= rounds; round++) {
    while (flags[0] != round) {
    }
    __threadfence_system();
    data[1] = data[0] + 1;
    __threadfence_system();
    flags[1] = round;
  }
}

void talk_through(int* data, volatile int* flags) {
  constexpr int kRounds = 50;
  flags[0] = flags[1] = 0;
  answer<<<1, 1>>>(data, flags, kRounds);
  for (int round = 1; round <= kRounds; round++) {
    data[0] = round * 0x01010101;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    for (flags[0] = round; flags[1] != round;) std::this_thread::yield();
    std::atomic_thread_fence(std::memory_order_seq_cst);
    EXPECT(data[1] == round * 0x01010101 + 1);
  }
  OK(cudaDeviceSynchronize());
}

CASE(data_comes_before_its_flag) {
  std::vector<int> ends(4);
  int* shared = static_cast<int*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  int* pinned;
  OK(cudaMallocHost(&pinned, 8));
  OK(cudaHostRegister(ends.data(), 16, 0));
  OK(cudaHostRegister(shared, 4096, 0));
  talk_through(ends.data(), pinned);
  talk_through(shared, pinned);
  talk_through(shared, ends.data() + 2);
  talk_through(ends.data(), ends.data() + 2);
  OK(cudaHostUnregister(ends.data()));
  OK(cudaHostUnregister(shared));
  OK(cudaFreeHost(pinned));
}

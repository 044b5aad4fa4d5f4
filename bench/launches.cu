// The seconds that a tiny launch takes, alone and with its synchronisation, and those of a round
// trip between two processes over a Unix socket.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device_array.h"

constexpr int kCount = 20000;

__global__ void count(int* total) { ++*total; }

double socket_round_trip() {
  int ends[2];
  char byte = 0;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) _exit(1);
  if (fork() == 0) {
    close(ends[0]);
    while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1) continue;
    _exit(0);
  }
  const double total = seconds([&] {
    for (int i = 0; i < kCount; ++i) {
      if (write(ends[0], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1) _exit(1);
    }
  });
  close(ends[0]);
  wait(nullptr);
  return total / kCount;
}

int main() {
  const double socket_s = socket_round_trip();
  const DeviceArray total(std::vector<int>(1));
  // Both include running every kernel.
  const double launch_s = device_seconds([&] {
    for (int i = 0; i < kCount; ++i) count<<<1, 1>>>(total);
  });
  const double synced_s = seconds([&] {
    for (int i = 0; i < kCount; ++i) {
      count<<<1, 1>>>(total);
      cudaDeviceSynchronize();
    }
  });
  if (total.download()[0] != 2 * kCount) return std::puts("WRONG RESULT"), 1;
  std::printf("socket_s=%g launch_s=%g synced_s=%g\n", socket_s, launch_s / kCount,
              synced_s / kCount);
}

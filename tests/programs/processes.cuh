// For programs whose two processes pass handles to each other.
#pragma once

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

inline int peer;

template <class T> void tell(const T& value) {
  if (write(peer, &value, sizeof value) != sizeof value) _exit(2);
}

template <class T = char> T hear() {
  T value;
  if (recv(peer, &value, sizeof value, MSG_WAITALL) != sizeof value) _exit(2);
  return value;
}

// Lets the other process take its next step, and waits until that is over.
inline void take_turns() { tell('.'), hear(); }

struct FileMessage {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header = {nullptr, 0, &data, 1, control, sizeof control, 0};
};

inline void tell_file(int file) {
  FileMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  *control = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(control), &file, sizeof file);
  if (sendmsg(peer, &message.header, 0) != 1) _exit(2);
}

inline void* hear_file() {
  FileMessage message;
  int file;
  if (recvmsg(peer, &message.header, 0) != 1) _exit(2);
  memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof file);
  return reinterpret_cast<void*>(static_cast<long>(file));
}

// Call it before any use of CUDA.
inline void in_two_processes(void (*lender)(), void (*borrower)()) {
  int ends[2], status;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) _exit(2);
  const bool is_child = fork() == 0;
  peer = ends[is_child];
  close(ends[!is_child]);
  if (is_child) borrower(), exit(0);
  lender();
  close(peer);
  if (wait(&status) < 0 || status != 0) exit(1);
}

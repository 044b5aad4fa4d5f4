// The compiler gives each kernel a host function of the same name, its twin, and each device
// variable a host shadow. gdb finds those too, and users mean the device's.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gdbstub/protocol/requests.hpp"
#include "interpreter/code/linked_module.hpp"

namespace warpstep::gdb {

struct Shadow {
  MemoryRange host;
  Address device = 0;
};

class HostSymbols {
 public:
  /// `file` is the program or library that holds the module.
  void add(pid_t process, const std::string& file, const LinkedModule& module,
           const std::vector<Shadow>& shadows);
  void remove(const LinkedModule& module);

  /// The kernels whose twin has code at a host address; overloads count as one.
  [[nodiscard]] std::vector<FunctionRef> kernels_at(Address host) const;
  /// Where the device has the bytes at an address: the address itself, unless it is a shadow's.
  /// Of several devices it takes the first, and says so once.
  [[nodiscard]] Address behind_shadow(Address host) const;

 private:
  struct Twin {
    MemoryRange host;
    FunctionRef kernel;
  };

  std::multimap<const LinkedModule*, Twin> twins_;
  std::multimap<const LinkedModule*, Shadow> shadows_;
  mutable std::set<Address> explained_;
};

}  // namespace warpstep::gdb

// What the checkers report, as plain data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "interpreter/base/dim3.hpp"
#include "interpreter/base/ids.hpp"
#include "interpreter/checks/kinds.hpp"
#include "interpreter/code/source_place.hpp"

namespace warpstep::checks {

/// A barrier or other synchronisation that a thread took part in.
struct Passage {
  /// "block barrier", "warp barrier", "fence".
  std::string what;
  /// In the user's code; empty where it is unknown.
  SourcePlace place;
  /// Counts the block's barriers for all its threads from 1; 0 for anything else.
  std::uint64_t barrier = 0;
  bool is_after_access = false;
};

/// The latest synchronisations of one side of a race, oldest first, when the race was found.
struct Trail {
  std::vector<Passage> passed;
  /// None is left out since the thread began.
  bool is_whole = false;
  /// The other side is a thread of the same block, so a barrier's number means the same to both.
  bool shares_block = false;
};

/// One party to a finding: an access, a waiting thread, an API call or an allocation.
struct Site {
  /// What happened here: "4-byte write", "earlier 4-byte read", "allocated", "freed".
  std::string role;
  /// From the inside out, inlined calls included. Empty where nothing is known.
  std::vector<SourcePlace> frames;
  /// The innermost of `frames` that lies outside the toolkit's and the system's headers.
  std::size_t user_frame = 0;
  /// Empty for the host.
  std::string kernel;
  std::optional<Dim3> block;
  std::optional<Dim3> thread;
  /// For a side of a race, if it is a thread whose block was still resident.
  std::optional<Trail> trail;
};

struct Finding {
  Kind kind = Kind::race;
  /// One line that says what happened, without the places.
  std::string message;
  /// The first is where it was noticed, and gives the finding its kernel, block and thread.
  std::vector<Site> sites;
  /// "tile[63]"; empty for memory that has no name.
  std::string variable;
  /// In the space that the message names. Left out where it could move from run to run.
  std::optional<Address> address;
  /// A race between two writes that stored the same value, every time that it was seen.
  bool same_value = false;
  /// The warp instructions or API calls that repeated it at the same lines.
  std::uint64_t count = 1;
  /// The likely fix, as a sentence.
  std::string fix;
};

}  // namespace warpstep::checks

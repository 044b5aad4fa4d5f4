// The bytes that a timeline keeps: in memory while there is room, and then compressed in a private
// file with no name, which goes away with the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace warpstep::timeline {

inline constexpr std::size_t kChunkBytes = 64 << 10;

class Store;

/// At most kChunkBytes that never change.
class Chunk {
 public:
  /// It only points at `bytes`, which must stay as they are until keep() has been called.
  Chunk(std::shared_ptr<Store> store, std::span<const std::byte> bytes)
      : store_(std::move(store)), lent_(bytes.data()), size_(bytes.size()) {}
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  ~Chunk();

  void keep();
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Throws std::system_error if the disk fails.
  void read(std::byte* to) const;

 private:
  friend class Store;

  std::shared_ptr<Store> store_;
  const std::byte* lent_;
  std::size_t size_;
  /// Empty for zeros, and on disk.
  std::vector<std::byte> bytes_;
  std::list<Chunk*>::iterator place_;
  std::uint32_t slot_ = 0;
  /// 0 unless it is on disk.
  std::uint32_t packed_size_ = 0;
};

class Store {
 public:
  Store(std::uint64_t memory_room, std::uint64_t disk_room)
      : memory_room_(memory_room), disk_room_(disk_room) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Moves the oldest chunks to disk until the rest fit. False if they cannot be made to.
  bool fit_in(std::uint64_t memory_room);
  [[nodiscard]] bool uses_disk() const { return file_ >= 0; }

 private:
  friend class Chunk;

  bool spill();
  bool open_file();
  bool write_out(Chunk& chunk);
  void free_slot(std::uint32_t slot);

  /// A capture's chunks outlive their device, on another thread.
  std::mutex mutex_;
  std::uint64_t memory_room_;
  std::uint64_t disk_room_;
  std::uint64_t memory_bytes_ = 0;
  /// Those in memory that are worth a disk block, oldest first.
  std::list<Chunk*> movable_;

  int file_ = -1;
  /// Each chunk starts at a multiple of kChunkBytes, and the rest of its slot is a hole.
  std::uint32_t slots_ = 0;
  std::uint64_t most_slots_ = 0;
  std::vector<std::uint32_t> free_slots_;
  std::uint64_t disk_bytes_ = 0;
  std::vector<char> packed_ = std::vector<char>(kChunkBytes);
};

/// Any number of bytes in a store.
class Payload {
 public:
  /// All but the last bytes must come in multiples of kChunkBytes.
  void append(const std::shared_ptr<Store>& store, std::span<const std::byte> bytes);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  void read(std::byte* to) const;
  [[nodiscard]] const std::vector<std::shared_ptr<Chunk>>& chunks() const { return chunks_; }

 private:
  std::vector<std::shared_ptr<Chunk>> chunks_;
  std::uint64_t size_ = 0;
};

[[nodiscard]] bool is_zero(std::span<const std::byte> bytes);

}  // namespace warpstep::timeline

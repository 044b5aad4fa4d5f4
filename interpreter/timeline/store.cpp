#include "interpreter/timeline/store.hpp"

#include <fcntl.h>
#include <lz4.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "interpreter/base/ids.hpp"

namespace warpstep::timeline {
namespace {

constexpr std::uint64_t kDiskBlock = 4096;
/// Floats hardly compress, so LZ4 should give up on them early.
constexpr int kHaste = 16;

off_t start_of(std::uint32_t slot) { return static_cast<off_t>(slot * kChunkBytes); }

}  // namespace

bool is_zero(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes.front() == std::byte{} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

Chunk::~Chunk() {
  const std::lock_guard lock(store_->mutex_);
  store_->memory_bytes_ -= bytes_.size();
  if (bytes_.size() >= kDiskBlock) store_->movable_.erase(place_);
  if (packed_size_ == 0) return;
  store_->disk_bytes_ -= round_up(packed_size_, kDiskBlock);
  store_->free_slot(slot_);
}

void Chunk::keep() {
  const std::byte* bytes = std::exchange(lent_, nullptr);
  if (bytes == nullptr || is_zero({bytes, size_})) return;
  const std::lock_guard lock(store_->mutex_);
  bytes_.assign(bytes, bytes + size_);
  store_->memory_bytes_ += size_;
  if (size_ >= kDiskBlock) place_ = store_->movable_.insert(store_->movable_.end(), this);
  store_->spill();
}

void Chunk::read(std::byte* to) const {
  const std::lock_guard lock(store_->mutex_);
  if (packed_size_ == 0) {
    const std::byte* bytes = bytes_.empty() ? lent_ : bytes_.data();
    if (bytes != nullptr) std::memcpy(to, bytes, size_);
    // Pages that are only read take no memory.
    if (bytes == nullptr && !is_zero({to, size_})) std::memset(to, 0, size_);
    return;
  }
  char* const text = reinterpret_cast<char*>(to);
  char* const packed = packed_size_ == size_ ? text : store_->packed_.data();
  const int size = static_cast<int>(size_);
  if (pread(store_->file_, packed, packed_size_, start_of(slot_)) != packed_size_ ||
      (packed != text &&
       LZ4_decompress_safe(packed, text, static_cast<int>(packed_size_), size) != size)) {
    throw std::system_error(EIO, std::generic_category(), "cannot read the history from disk");
  }
}

Store::~Store() {
  if (file_ >= 0) close(file_);
}

bool Store::fit_in(std::uint64_t memory_room) {
  const std::lock_guard lock(mutex_);
  memory_room_ = memory_room;
  return spill();
}

bool Store::spill() {
  while (memory_bytes_ > memory_room_) {
    if (movable_.empty() || !open_file() || !write_out(*movable_.front())) return false;
    memory_bytes_ -= std::exchange(movable_.front()->bytes_, {}).size();
    movable_.pop_front();
  }
  return true;
}

bool Store::open_file() {
  if (file_ >= 0 || disk_room_ == 0) return file_ >= 0;
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "warpstep-history-XXXXXX";
  if (!error) file_ = mkostemp(name.data(), O_CLOEXEC);
  if (file_ >= 0) unlink(name.c_str());
  // The program's own files need the disk more.
  struct statvfs disk {};
  fstatvfs(file_, &disk);
  disk_room_ = std::min<std::uint64_t>(disk_room_, disk.f_bavail * disk.f_frsize / 2);
  // Writing past this limit is a signal.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  most_slots_ = std::min<std::uint64_t>(limit.rlim_cur / kChunkBytes, UINT32_MAX);
  return file_ >= 0;
}

bool Store::write_out(Chunk& chunk) {
  if (disk_bytes_ + kChunkBytes > disk_room_) return false;
  if (free_slots_.empty() && slots_ == most_slots_) return false;
  if (free_slots_.empty()) free_slots_.push_back(slots_++);
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();

  const char* text = reinterpret_cast<const char*>(chunk.bytes_.data());
  const int size = static_cast<int>(chunk.size_);
  const int packed = LZ4_compress_fast(text, packed_.data(), size, size - 1, kHaste);
  const int written = packed > 0 ? packed : size;
  if (pwrite(file_, packed > 0 ? packed_.data() : text, written, start_of(slot)) != written) {
    free_slot(slot);
    disk_room_ = disk_bytes_ / 2;
    return false;
  }
  chunk.slot_ = slot;
  chunk.packed_size_ = written;
  disk_bytes_ += round_up(written, kDiskBlock);
  return true;
}

void Store::free_slot(std::uint32_t slot) {
  fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start_of(slot), kChunkBytes);
  free_slots_.push_back(slot);
}

void Payload::append(const std::shared_ptr<Store>& store, std::span<const std::byte> bytes) {
  size_ += bytes.size();
  for (; !bytes.empty(); bytes = bytes.subspan(chunks_.back()->size())) {
    const std::span part = bytes.first(std::min(bytes.size(), kChunkBytes));
    chunks_.emplace_back(std::make_shared<Chunk>(store, part))->keep();
  }
}

void Payload::read(std::byte* to) const {
  for (const auto& chunk : chunks_) chunk->read(std::exchange(to, to + chunk->size()));
}

}  // namespace warpstep::timeline

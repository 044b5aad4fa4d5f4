#include "cli/capture/container.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "cli/system/exit.hpp"

namespace warpstep::cli {
namespace {

constexpr std::size_t kHeaderSize = kCaptureSignature.size() + sizeof(std::uint32_t);
constexpr std::uint64_t kMaxRecordBytes = std::uint64_t{64} << 20;
constexpr std::size_t kChunk = std::size_t{1} << 20;

template <class Number>
std::string_view bytes_of(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <class Number>
Number number_in(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0)
    throw Refusal(fmt::format("zstd says \"{}\"", ZSTD_getErrorName(result)));
  return result;
}

[[noreturn]] void refuse_size() {
  throw Refusal(
      fmt::format("a capture holds at most {} GiB; try a smaller input", kMaxCaptureBytes >> 30));
}

}  // namespace

bool looks_like_capture(std::string_view file) {
  constexpr std::size_t kTelling = 4;
  return !file.empty() && kCaptureSignature.starts_with(file.substr(0, kTelling));
}

struct Packer::Stream {
  /// Returns what zstd has yet to give.
  std::size_t pump(ZSTD_inBuffer& input, ZSTD_EndDirective directive) {
    ZSTD_outBuffer output{chunk.data(), chunk.size(), 0};
    const std::size_t left =
        checked(ZSTD_compressStream2(context.get(), &output, &input, directive));
    if (output.pos != 0) sink({chunk.data(), output.pos});
    return left;
  }

  const Sink& sink;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string chunk = std::string(kChunk, '\0');
  std::uint64_t allowance = kMaxCaptureBytes;
};

Packer::Packer(std::uint32_t version, const Sink& sink) : stream_(new Stream{sink}) {
  ZSTD_CCtx_setParameter(stream_->context.get(), ZSTD_c_checksumFlag, 1);
  sink(std::string(kCaptureSignature).append(bytes_of(version)));
}

Packer::~Packer() = default;

void Packer::add_record(std::string_view json) {
  const std::uint64_t size = json.size();
  if (size > kMaxRecordBytes) refuse_size();
  add(bytes_of(size));
  add(json);
}

void Packer::add(std::string_view bytes) {
  if (bytes.size() > stream_->allowance) refuse_size();
  stream_->allowance -= bytes.size();
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  while (input.pos < input.size) stream_->pump(input, ZSTD_e_continue);
}

void Packer::finish() {
  ZSTD_inBuffer nothing{};
  while (stream_->pump(nothing, ZSTD_e_end) != 0) {
  }
}

struct Unpacker::Stream {
  void step(ZSTD_outBuffer& output) {
    const std::size_t before = output.pos + input.pos;
    if (has_ended) throw Refusal("it ends too early");
    has_ended = checked(ZSTD_decompressStream(context.get(), &output, &input)) == 0;
    if (!has_ended && output.pos + input.pos == before) throw Refusal("it ends too early");
  }

  ZSTD_inBuffer input{};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::uint64_t allowance = kMaxCaptureBytes;
  bool has_ended = false;
};

Unpacker::Unpacker(std::string_view file) : stream_(std::make_unique<Stream>()) {
  if (file.size() < kHeaderSize || !file.starts_with(kCaptureSignature)) return;
  version_ = number_in<std::uint32_t>(file.substr(kCaptureSignature.size()));
  stream_->input = {file.data(), file.size(), kHeaderSize};
}

Unpacker::~Unpacker() = default;

std::string Unpacker::take_record() {
  const auto size = number_in<std::uint64_t>(take(sizeof(std::uint64_t)));
  if (size > kMaxRecordBytes) throw Refusal("its manifest is too large");
  return take(size);
}

std::string Unpacker::take(std::uint64_t size) {
  if (size > stream_->allowance)
    throw Refusal(fmt::format("it holds over {} GiB", kMaxCaptureBytes >> 30));
  stream_->allowance -= size;
  std::string bytes;
  while (bytes.size() < size) {
    const std::size_t filled = bytes.size();
    bytes.resize(std::min(size, filled + kChunk));
    ZSTD_outBuffer output{bytes.data(), bytes.size(), filled};
    while (output.pos < output.size) stream_->step(output);
  }
  return bytes;
}

void Unpacker::finish() {
  char extra = 0;
  ZSTD_outBuffer output{&extra, 1, 0};
  while (!stream_->has_ended && output.pos == 0) stream_->step(output);
  if (output.pos != 0 || stream_->input.pos != stream_->input.size) {
    throw Refusal("it goes on past its end");
  }
}

}  // namespace warpstep::cli

// A whole run's records. Each part's fields are listed once, for writing and for reading.
#include <fmt/core.h>

#include <algorithm>

#include "cli/capture/json_parts.hpp"
#include "cli/capture/run_capture.hpp"
#include "cli/capture/work_limits.hpp"
#include "interpreter/timeline/transfers.hpp"
#include "ptx/bytes.hpp"

namespace warpstep::cli {
namespace {

using Step = RunCapture::Step;
using Names = std::initializer_list<std::string_view>;

// In the order of Input and of Work::action. Those with no name are never in a capture.
// clang-format off
const Names kInputs = {"", "allocate", "free", "write", "submit", "finish_call", "release", "limits",
                       "recover", "", "", "", "", "sync", "ended", "invalid_free", "invalid_range",
                       "api_error", "host_access", "unwritten_use", "order_allocation", "pool",
                       "excuse_leak", "permit", "exit", "saw_trigger"};
// clang-format on
const Names kActions = {"marker",    "launch", "copy", "fill",
                        "host_call", "free",   "wait", "exchange"};
const Names kCauses = {"", "runtime", "host", "signal"};
const Names kAccessKinds = {"load", "store", "atomic"};
const Names kTests = {"at_least", "equal", "and", "nor"};
const Names kPoolKinds = {"heap", "remove_heap", "reset_heap", "buffer",
                          "free", "resize",      "name",       "written"};

std::size_t index_in(Names names, const std::string& name, const char* field) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end() || name.empty())
    throw Refusal(fmt::format("it has an unknown \"{}\"", field));
  return found - names.begin();
}

template <class Variant, std::size_t Index = 0>
void choose_alternative(Variant& variant, std::size_t index) {
  if (index == Index) variant.template emplace<Index>();
  if constexpr (Index + 1 < std::variant_size_v<Variant>)
    choose_alternative<Variant, Index + 1>(variant, index);
}

/// Zeros and empty fields are left out.
class Writer {
 public:
  static constexpr bool kReads = false;

  void operator()(const char* name, std::integral auto number) {
    if (number != 0) json[name] = number;
  }
  void operator()(const char* name, const std::string& text) {
    if (!text.empty()) json[name] = text;
  }
  void operator()(const char* name, Dim3 extent) { json[name] = json_of(extent); }
  void operator()(const char* name, const std::vector<std::uint64_t>& numbers) {
    if (!numbers.empty()) json[name] = numbers;
  }
  void choice(const char* name, auto value, Names names) {
    json[name] = names.begin()[static_cast<std::size_t>(value)];
  }
  void alternative(const char* name, const auto& variant, Names names) {
    choice(name, variant.index(), names);
  }
  void memory_kind(MemoryKind kind) {
    json["kind"] =
        std::ranges::find(kMemoryKinds, kind, [](auto row) { return row.first; })->second;
  }
  void device(int ordinal) { (*this)("device", ordinal); }
  template <class Elements>
  void blob(const char* name, const Elements& elements) {
    (*this)(name, blobs.emplace_back(ptx::as_text(std::as_bytes(std::span(elements)))).size());
  }

  void send(Packer& packer) const {
    packer.add_record(dump(json));
    for (const std::string& bytes : blobs) packer.add(bytes);
  }

  Json json = Json::object();
  std::vector<std::string> blobs;
};

class Reader {
 public:
  static constexpr bool kReads = true;

  explicit Reader(Unpacker& unpacker)
      : json(parse_json(unpacker.take_record())), unpacker_(unpacker) {}

  template <std::integral Number>
  void operator()(const char* name, Number& number) const {
    number = number_field<Number>(json, name);
  }
  void operator()(const char* name, bool& flag) const { flag = flag_field(json, name); }
  void operator()(const char* name, std::string& text) const { text = text_field(json, name); }
  void operator()(const char* name, Dim3& extent) const {
    extent = dim3_field(json, name).value_or(Dim3{});
  }
  void operator()(const char* name, std::vector<std::uint64_t>& numbers) const {
    for (const Json& number : list_field(json, name)) numbers.push_back(whole_number(number, name));
  }
  template <class Enum>
  void choice(const char* name, Enum& value, Names names) const {
    value = static_cast<Enum>(index_in(names, text_field(json, name), name));
  }
  void alternative(const char* name, auto& variant, Names names) const {
    choose_alternative(variant, index_in(names, text_field(json, name), name));
  }
  void memory_kind(MemoryKind& kind) const {
    const auto* row = std::ranges::find(kMemoryKinds, text_field(json, "kind"),
                                        [](auto each) { return each.second; });
    if (row == kMemoryKinds.end()) throw Refusal("it has memory of an unknown kind");
    kind = row->first;
  }
  void device(int& ordinal) const { ordinal = device_field(json); }
  template <class Elements>
  void blob(const char* name, Elements& elements) const {
    const std::string bytes = unpacker_.take(number_field(json, name));
    if (bytes.size() % sizeof elements[0] != 0)
      throw Refusal(fmt::format("\"{}\" has an odd size", name));
    elements.resize(bytes.size() / sizeof elements[0]);
    std::ranges::copy(bytes, reinterpret_cast<char*>(elements.data()));
  }

  Json json;

 private:
  Unpacker& unpacker_;
};

void fields(auto& io, Extent& extent) {
  io("width", extent.width);
  io("height", extent.height);
  io("depth", extent.depth);
}

void fields(auto& io, Endpoint& side, const std::array<const char*, 4>& names) {
  bool is_host = side.host != nullptr;
  io(names[0], is_host);
  side.host = is_host ? timeline::no_buffer() : nullptr;
  io(names[1], side.address);
  io(names[2], side.row_pitch);
  io(names[3], side.slice_pitch);
}

constexpr std::array kTo{"to_host", "to", "to_row_pitch", "to_slice_pitch"};
constexpr std::array kFrom{"from_host", "from", "from_row_pitch", "from_slice_pitch"};

void fields(auto& io, Launch& launch) {
  io("grid", launch.grid);
  io("block", launch.block);
  io("cluster", launch.cluster);
  io("explicit_cluster", launch.explicit_cluster);
  io("cooperative", launch.cooperative);
  io("shared_bytes", launch.dynamic_shared_bytes);
  io("stack_bytes", launch.stack_bytes);
  io.blob("arguments", launch.arguments);
}
void fields(auto& io, Copy& copy) {
  fields(io, copy.to, kTo);
  fields(io, copy.from, kFrom);
  fields(io, copy.extent);
}
void fields(auto& io, Fill& fill) {
  fields(io, fill.to, kTo);
  fields(io, fill.extent);
  io("pattern", fill.pattern);
  io("pattern_size", fill.pattern_size);
}
void fields(auto& io, Free& free) { io("address", free.address); }
void fields(auto& io, WaitValue& wait) {
  io("address", wait.address);
  io("value", wait.value);
  io("size", wait.size);
  io.choice("test", wait.test, kTests);
  bool is_elsewhere = wait.elsewhere != nullptr;
  io("elsewhere", is_elsewhere);
  if (is_elsewhere) wait.elsewhere = std::make_shared<std::atomic<bool>>();
}
void fields(auto& io, Exchange& exchange) {
  if (!exchange.parcel) exchange.parcel = std::make_shared<Exchange::Parcel>();
  io("store", exchange.is_store);
  io.blob("runs", exchange.runs);
  io.blob("unwritten", exchange.parcel->unwritten);
}

void fields(auto& io, input::Allocate& made) {
  io("address", made.allocation.address);
  io("size", made.allocation.size);
  io.memory_kind(made.allocation.kind);
  io.device(made.allocation.ordinal);
  io("name", made.allocation.name);
  io("site", made.allocation.site);
  io("mapping", made.mapping.address);
  io("mapping_size", made.mapping.size);
  io("pages", made.mapping.pages);
  io("pages_size", made.mapping.pages_size);
  io("skip", made.mapping.skip);
  io("pool", made.mapping.is_pool);
  io("borrowed", made.is_borrowed);
  io("alias_of", made.alias_of);
}

/// Most inputs are a few numbers with these names.
template <class Io, class What>
void fields(Io& io, What& what) {
  if constexpr (requires { what.id; }) io("work", what.id);
  if constexpr (requires { WorkId{what.work}; }) io("work", what.work);
  if constexpr (requires { what.address; }) io("address", what.address);
  if constexpr (requires { what.size; }) io("size", what.size);
  if constexpr (requires { what.site; }) io("site", what.site);
  if constexpr (requires { what.is_write; }) io("write", what.is_write);
  if constexpr (requires { what.cause; }) io.choice("cause", what.cause, kCauses);
  if constexpr (requires { what.kind; }) io.choice("access", what.kind, kAccessKinds);
  if constexpr (requires { what.limits; }) io("heap_bytes", what.limits.heap_bytes);
  if constexpr (std::is_same_v<What, input::Permit>) {
    io("readers", what.readers);
    io("writers", what.writers);
    io("lasting", what.is_lasting);
  } else if constexpr (std::is_same_v<What, input::Mistake>) {
    io("message", what.error.message);
    io("fix", what.error.fix);
    io("site", what.error.site);
  } else if constexpr (std::is_same_v<What, input::DescribePool>) {
    io.choice("change", what.change.kind, kPoolKinds);
    io("address", what.change.address);
    io("size", what.change.size);
    io("site", what.change.site);
    io("name", what.name);
  } else if constexpr (std::is_same_v<What, input::Submit>) {
    Work work = what.work ? *what.work : Work{};
    io("stream", work.stream);
    io("after", work.after);
    io("prerequisites", work.prerequisites);
    io("site", work.site);
    io.alternative("action", work.action, kActions);
    std::visit([&](auto& action) { fields(io, action); }, work.action);
    if (Io::kReads) require_sound(work);
    what.work = std::make_shared<const Work>(std::move(work));
  }
}

void fields(auto& io, Step& step) {
  io.alternative("step", step.input, kInputs);
  io("milestones", step.milestones);
  io("during", step.during);
  io("module", step.module);
  io("unit", step.unit);
  io("kernel", step.kernel);
  std::visit([&](auto& input) { fields(io, input); }, step.input);
}

void fields(auto& io, CapturedUnit& unit) {
  io("name", unit.name);
  io("code_address", unit.code_address);
  io("variable_addresses", unit.variable_addresses);
  io.blob("ptx", unit.ptx);
}

/// `Part` is copied, since the list of its fields cannot promise to leave it alone.
template <class Part>
Writer record_of(const char* kind, Part part) {
  Writer writer;
  writer.json["record"] = kind;
  fields(writer, part);
  return writer;
}

void write_step(const Step& step, Packer& packer) {
  Writer writer = record_of("step", step);
  writer("payload", step.payload.size());
  writer.send(packer);
  std::vector<std::byte> bytes;
  for (const auto& chunk : step.payload.chunks()) {
    bytes.resize(chunk->size());
    chunk->read(bytes.data());
    packer.add(ptx::as_text(bytes));
  }
}

Step read_step(const Reader& reader, Unpacker& unpacker,
               const std::shared_ptr<timeline::Store>& store) {
  Step step;
  fields(reader, step);
  const std::uint64_t size = number_field(reader.json, "payload");
  const auto* write = std::get_if<input::Write>(&step.input);
  const auto* submit = std::get_if<input::Submit>(&step.input);
  const std::uint64_t room = write != nullptr    ? write->size
                             : submit != nullptr ? timeline::buffer_size(*submit->work)
                                                 : 0;
  if (size != room && (size != 0 || write != nullptr))
    throw Refusal("a step's bytes do not fit their place");
  while (step.payload.size() < size) {
    const std::string bytes =
        unpacker.take(std::min<std::uint64_t>(size - step.payload.size(), timeline::kChunkBytes));
    step.payload.append(store, std::as_bytes(std::span(bytes)));
  }
  return step;
}

}  // namespace

void encode(const RunCapture& capture, const Sink& sink) {
  Packer packer(kRunVersion, sink);
  const auto send = [&](const Json& json) { packer.add_record(dump(json)); };
  send({{"record", "run"},
        {"gpu", capture.capability},
        {"schedule", json_of(capture.schedule)},
        {"added_checks", capture.added_checks}});
  for (const RunCapture::Module& module : capture.modules) {
    send({{"record", "module"},
          {"device", module.device},
          {"beside_twin", module.is_beside_twin},
          {"resources", json_of(module.resources)}});
    for (const CapturedUnit& unit : module.units) record_of("unit", unit).send(packer);
  }
  for (const auto& [path, text] : capture.sources) {
    send({{"record", "source"}, {"path", path}, {"text", text.size()}});
    packer.add(text);
  }
  for (const auto& [site, frames] : capture.sites) {
    send({{"record", "site"}, {"site", site}, {"frames", json_of(frames)}});
  }
  for (const auto& [address, touched] : capture.host_pages) {
    send({{"record", "host_pages"}, {"address", address}, {"touched", touched}});
  }
  for (const input::Allocate& made : capture.placements) record_of("placement", made).send(packer);
  for (const Step& step : capture.steps) write_step(step, packer);
  send({{"record", "end"}});
  packer.finish();
}

RunCapture decode_run(Unpacker& unpacker) {
  // A record of a few bytes takes a hundred times that in memory.
  constexpr std::uint64_t kMostRecords = 1 << 22;
  const auto store = std::make_shared<timeline::Store>(UINT64_MAX, 0);
  RunCapture capture;
  for (std::uint64_t count = 0; count < kMostRecords; ++count) {
    const Reader reader(unpacker);
    const Json& json = reader.json;
    const std::string kind = text_field(json, "record");
    if ((kind == "run") != (count == 0)) throw Refusal("it does not start as a run");
    if (kind == "end") return capture;
    if (kind == "run") {
      capture.capability = number_field<std::uint32_t>(json, "gpu");
      capture.schedule = schedule_from(field(json, "schedule"));
      capture.added_checks = added_checks_of(json);
    } else if (kind == "module") {
      capture.modules.push_back({{},
                                 device_field(json),
                                 flag_field(json, "beside_twin"),
                                 resources_field(json, "resources")});
    } else if (kind == "unit" && !capture.modules.empty()) {
      fields(reader, capture.modules.back().units.emplace_back());
    } else if (kind == "source") {
      reader.blob("text", capture.sources[text_field(json, "path")]);
    } else if (kind == "site") {
      capture.sites[number_field<HostSite>(json, "site")] = frames_field(json, "frames");
    } else if (kind == "host_pages") {
      capture.host_pages[number_field(json, "address")] = number_field(json, "touched");
    } else if (kind == "placement") {
      fields(reader, capture.placements.emplace_back());
    } else if (kind == "step") {
      capture.steps.push_back(read_step(reader, unpacker, store));
    } else {
      throw Refusal("it has an unknown record");
    }
  }
  throw Refusal(fmt::format("it has over {} records", kMostRecords));
}

}  // namespace warpstep::cli

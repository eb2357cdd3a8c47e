#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "archive/contents.hpp"
#include "archive/region.hpp"

namespace lumi_pack::archive {

/// A file as its own archive knows it.
struct Item {
  std::string_view name;  ///< Only for messages.
  std::uint64_t size = 0;
  Address address;
};

/// One kind of archive. Opening one is cheap, and reading from it needs no listing. Any number of threads may
/// use it, and so may a forked child. Damage is a DataError that names the region.
class Reader {
 public:
  explicit Reader(Region region) : region_(std::move(region)) {}
  virtual ~Reader() = default;

  [[nodiscard]] const Region& region() const { return region_; }

  virtual void list(Contents& contents) const = 0;

  /// Gives `sink` exactly the item's size.
  void stream(const Item& item, const io::Sink& sink) const {
    item.address.size() == 1 ? region_.stream(item.address[0], item.size, sink) : decode(item, sink);
  }

  /// Where the item's bare content is, if it is stored so.
  [[nodiscard]] virtual std::optional<std::uint64_t> run_offset(const Item& item) const {
    return item.address.size() == 1 ? std::optional(item.address[0]) : std::nullopt;
  }

  /// Checks what `stream` would, for a caller that is going to read the run by itself. `sink` gets
  /// whatever that takes reading.
  virtual void check_run(const Item& /*item*/, const io::Sink& /*sink*/) const {}

 private:
  /// `stream` for an address of several numbers.
  virtual void decode(const Item& item, const io::Sink& sink) const = 0;

  Region region_;
};

[[nodiscard]] std::unique_ptr<Reader> make_zip_reader(Region region, std::string name_encoding);
[[nodiscard]] std::unique_ptr<Reader> make_squashfs_reader(Region region);
[[nodiscard]] std::unique_ptr<Reader> make_tar_reader(Region region);

/// Whether the first bytes of a file are a tar's header, or the zeros of an empty tar.
[[nodiscard]] bool is_tar(io::ByteSpan head);
constexpr std::size_t tar_block_bytes = 512;

}  // namespace lumi_pack::archive

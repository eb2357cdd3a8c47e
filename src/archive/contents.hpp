#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "archive/tree.hpp"

namespace lumi_pack::archive {

/// Where a file is in its archive. One number alone is the offset of the bare content. More mean what the
/// kind of archive makes of them.
using Address = std::vector<std::uint64_t>;

/// Takes an archive's entries as they are stored, trusting none, and makes the listing that the same files
/// would give as a folder. Throws DataError when they expand past the limit.
class Contents {
 public:
  /// `stored_bytes` is the archive's size.
  Contents(std::string label, std::uint64_t stored_bytes, Tick tick);

  void add_file(std::string_view name, std::uint64_t size, const Address& address);
  void add_folder(std::string_view name);
  void add_symbolic_link(std::string_view name, std::string_view target);
  /// `target` is the name of a file that was added before.
  void add_hard_link(std::string_view name, std::string_view target);
  /// Something that is reported with `cause`, unless it is hidden.
  void add_unusable(std::string_view name, std::string_view cause);

  /// Every name gets `folder` in front unless that is empty, and every address gets `address_prefix`.
  [[nodiscard]] Listing listing(const std::string& folder, const std::string& address_prefix,
                                std::int64_t mtime_ns);

 private:
  enum class Kind { folder, file, link, unusable };
  struct Node {
    Kind kind = Kind::folder;
    bool repeated = false;  // An earlier entry had the same name.
    bool overlaid = false;  // A folder whose name something else had too.
    bool being_listed = false;
    std::uint64_t size = 0;
    std::string text;  // The address, target or cause.
    Node* parent = nullptr;
    std::map<std::string, Node, std::less<>> children;
  };
  class Walk;

  void add(std::string_view name, Kind kind, std::uint64_t size, std::string text);
  void charge(std::uint64_t bytes);

  std::string label_;
  std::uint64_t allowance_bytes_;
  Tick tick_;
  std::uint64_t nodes_ = 0;
  std::uint64_t added_ = 0;
  Node root_;
  std::vector<Problem> refused_;
};

}  // namespace lumi_pack::archive

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>

#include "layout/catalog.hpp"

namespace lumi_pack::packing {

/// A folder of WebDataset tars or Parquet files. Each of those holds whole samples, so any run of them can be
/// read without the others.
class Archives {
 public:
  /// `top` is the folder's listing, in which no archive is opened.
  Archives(std::filesystem::path source, layout::LayoutOptions options, archive::Listing top);

  /// Whether the folder may be one, as far as names and options show.
  [[nodiscard]] static bool may_be(const archive::Listing& top, const layout::LayoutOptions& options);
  /// The layout of each run, or nothing if a few archives show that they must all be read together.
  [[nodiscard]] std::optional<std::string> find_layout() const;

  [[nodiscard]] const archive::Listing& top() const { return top_; }
  [[nodiscard]] std::size_t size() const { return archives_.size(); }
  /// Where the piece ends that begins with archive `begin`, and goes no further than `end`. It lists those.
  [[nodiscard]] std::size_t end_of_piece(std::size_t begin, std::size_t end);
  /// Reads these archives, and the files that lie between them.
  [[nodiscard]] layout::Catalog read(std::size_t begin, std::size_t end, const std::string& layout_name);

 private:
  void list_ahead(std::size_t begin, std::size_t end);

  std::filesystem::path source_;
  layout::LayoutOptions options_;
  archive::Listing top_;
  std::vector<std::uint32_t> archives_;  ///< Their entries.
  /// It keeps what it has inflated, so each piece has its own.
  std::shared_ptr<const archive::Tree> tree_;
  std::map<std::string, archive::Listing> listed_;  ///< And not yet read.
};

}  // namespace lumi_pack::packing
